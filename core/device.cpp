#include <weft/core/check.h>
#include <weft/core/device.h>

#include <charconv>

namespace weft {

Device Device::parse(std::string_view name) {
  if (name == "cpu") return cpu();
  if (name == "cuda") return cuda();
  if (constexpr std::string_view prefix = "cuda:"; name.starts_with(prefix)) {
    int index = 0;
    const char* end = name.data() + name.size();
    const auto parsed = std::from_chars(name.data() + prefix.size(), end, index);
    if (parsed.ec == std::errc{} && parsed.ptr == end && index >= 0) return cuda(index);
  }
  fail("unknown device '{}': expected cpu, cuda or cuda:N", name);
}

std::string to_string(Device device) {
  return device.kind == Device::Kind::Cpu ? "cpu" : fmt::format("cuda:{}", device.index);
}

void check_available(Device device) {
  WEFT_CHECK(device == Device::cpu(), "device {} is not available: this build runs on the CPU only",
             device);
}

}  // namespace weft
