#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>
#include <weft/core/device.h>
#include <weft/core/log.h>
#include <weft/device/cpu/isa.h>

#include <algorithm>
#include <cstdlib>

int main(int argc, char** argv) {
  constexpr int skipped = 77;
  const char* forced = std::getenv("WEFT_ISA");
  if (forced != nullptr && !std::ranges::contains(weft::supported_isas(), forced)) return skipped;
  const char* named = std::getenv("WEFT_DEVICE");
  const weft::Device device = weft::Device::parse(named != nullptr ? named : "cpu");
  if (device != weft::Device::cpu() && weft::cuda_device_count() == 0) return skipped;
  const weft::UseDevice use(device);
  weft::set_log_level(weft::LogLevel::Off);
  return doctest::Context(argc, argv).run();
}
