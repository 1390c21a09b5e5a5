#pragma once

#include <doctest/doctest.h>
#include <weft/device/backend.h>
#include <weft/weft.h>

#include <filesystem>
#include <functional>
#include <limits>
#include <ostream>
#include <string>
#include <vector>

namespace weft::testing {

using Values = std::vector<double>;

inline constexpr double inf = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

inline Tensor f32(const Values& values, const Shape& shape) {
  return to(from_values(values, shape), DType::F32);
}
inline Tensor ids(const Ids& values) { return from_values(values, {std::ssize(values)}); }

/// Sizes at which linear_cross_entropy fills a chunk on the default device, with about 4 million
/// logits. The count of classes is odd, so that rows start at every alignment.
inline int64_t classes_for_chunks() { return default_device() == Device::cpu() ? 8209 : 1031; }
inline int64_t rows_in_a_chunk() {
  return backend(default_device()).loss.logit_chunks(classes_for_chunks(), DType::F32).rows;
}

/// Each value is within `tolerance * (1 + |expected|)`, or is the same infinity, or NaN too.
void check_close(const Values& actual, const Values& expected, double tolerance = 1e-6);
inline void check_close(const Tensor& actual, const Values& expected, double tolerance = 1e-6) {
  check_close(actual.to_vector<double>(), expected, tolerance);
}

/// `action` throws a weft::Error whose message has all of `parts`.
void check_error(const std::function<void()>& action, const std::vector<std::string>& parts);

class TempFolder {
 public:
  TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }
  std::filesystem::path write(const std::string& name, const std::string& contents) const;

 private:
  std::filesystem::path path_;
};

struct Threads {
  explicit Threads(int count) { set_num_threads(count); }
  Threads(const Threads&) = delete;
  Threads& operator=(const Threads&) = delete;
  ~Threads() { set_num_threads(0); }
};

}  // namespace weft::testing

using namespace weft;
using namespace weft::testing;
