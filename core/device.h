#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace weft {

/// Where a tensor's elements live and its ops run.
struct Device {
  enum class Kind : std::uint8_t { Cpu, Cuda, Meta };

  Kind kind = Kind::Cpu;
  int index = 0;

  static constexpr Device cpu() { return {}; }
  static constexpr Device cuda(int index = 0) { return {Kind::Cuda, index}; }
  /// Its tensors have shapes and dtypes but no elements. Ops check their arguments and compute
  /// nothing, and pools count the bytes that would be taken.
  static constexpr Device meta() { return {Kind::Meta}; }
  /// Reads "cpu", "cuda" or "cuda:N".
  static Device parse(std::string_view name);

  constexpr bool is_gpu() const { return kind == Kind::Cuda; }
  bool operator==(const Device&) const = default;
};

std::string to_string(Device device);

/// How many GPUs can be used: 0 without a driver, or in a build without CUDA.
int cuda_device_count();
/// Throws, with the reason, unless ops can run on `device`.
void check_available(Device device);

/// Where this thread makes tensors, parameters and batches unless told otherwise: at first the CPU.
Device default_device();

/// While it lives, `device` is this thread's default.
class UseDevice {
 public:
  explicit UseDevice(Device device);
  UseDevice(const UseDevice&) = delete;
  UseDevice& operator=(const UseDevice&) = delete;
  ~UseDevice();

 private:
  Device outer_;
};

}  // namespace weft
