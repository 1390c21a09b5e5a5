// Not for users.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

namespace weft {

/// A metric over a run of any length, in bounded memory: once there are too many points, those in
/// each of equal spans of steps give way to their mean.
class Series {
 public:
  struct Point {
    double step = 0, value = 0;
  };

  static constexpr std::size_t most_points = 500;

  void add(int64_t step, double value);

  /// In the order of their steps.
  std::vector<Point> points() const;
  bool empty() const { return spans_.empty() && left_out_ == 0; }
  double last() const { return last_; }
  /// How many values have no point, being NaN or too large for a float.
  int64_t left_out() const { return left_out_; }

 private:
  struct Sums {
    double step = 0, value = 0, count = 0;

    void add(const Sums& other);
  };

  std::map<int64_t, Sums> spans_;  // by step >> shift_
  int shift_ = 0;
  double last_ = 0;
  int64_t left_out_ = 0;
};

}  // namespace weft
