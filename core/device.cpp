#include <weft/core/check.h>
#include <weft/core/cuda_hooks.h>
#include <weft/core/device.h>

#include <charconv>

namespace weft {
namespace {

thread_local Device chosen_device = Device::cpu();

}  // namespace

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
  if (device.is_gpu()) return fmt::format("cuda:{}", device.index);
  return device == Device::meta() ? "meta" : "cpu";
}

int cuda_device_count() { return cuda::census().count; }

void check_available(Device device) {
  if (device == Device::cpu() || device == Device::meta()) return;
  WEFT_CHECK(device.is_gpu() && device.index >= 0 && device.index < cuda_device_count(),
             "device {} is not available: {}", device, cuda::census().reason);
}

DeviceQueues* device_queues(Device device) {
  check_available(device);
  return device.is_gpu() ? &cuda::queues(device.index) : nullptr;
}

Device default_device() { return chosen_device; }

UseDevice::UseDevice(Device device) : outer_(chosen_device) {
  check_available(device);
  chosen_device = device;
}

UseDevice::~UseDevice() { chosen_device = outer_; }

}  // namespace weft
