// Rows for the ops that reduce, scan or order along axes.
#include <weft/weft.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ops/op_cases.h"

namespace {

using namespace weft;
namespace ref = reference;
using ref::Index;

struct Table {
  std::vector<OpCase>& cases;

  void reductions() {
    for (const Index& shape : {Index{3, 5, 37}, Index{2, 0, 3}, Index{1, 1201, 33}}) {
      cases.push_back({"sum",
                       {shape},
                       [](auto& x) { return sum(x[0]); },
                       [](auto& x) { return ref::total(x[0]); },
                       true});
      for (const int axis : {0, 1, 2}) {
        cases.push_back({"sum over an axis",
                         {shape},
                         [=](auto& x) { return sum(x[0], axis); },
                         [=](auto& x) { return ref::sum(x[0], axis); }});
      }
    }
    cases.push_back({"mean",
                     {{3, 5}},
                     [](auto& x) { return mean(mean(x[0], 1, true)); },
                     [](auto& x) {
                       return ref::map(ref::total(x[0]), [](double total) { return total / 15; });
                     }});
  }

  using Line = std::vector<double>;

  static double extreme(const Line& line, double sign) {
    double best = -sign * INFINITY;
    for (const double x : line) best = std::isnan(x) || sign * x > sign * best ? x : best;
    return best;
  }
  static double total(const Line& line) { return std::accumulate(line.begin(), line.end(), 0.0); }
  static double average(const Line& line) { return total(line) / static_cast<double>(line.size()); }

  void over_axes(const Index& shape, const std::vector<int>& axes, bool keepdim) {
    const auto add = [&](const char* name, const auto& op,
                         const std::function<double(const Line&)>& of_line,
                         std::optional<DType> discrete = {}) {
      cases.push_back(
          {.name = name,
           .shapes = {shape},
           .op = [=](auto& x) { return op(x[0]); },
           .expected = [=](auto& x) { return ref::reduce(x[0], axes, keepdim, of_line); },
           .huge = 1e10,
           .discrete = discrete});
    };
    add("sum over axes", [=](auto& x) { return sum(x, axes, keepdim); }, total);
    add("mean over axes", [=](auto& x) { return mean(x, axes, keepdim); }, average);
    add(
        "max", [=](auto& x) { return max(x, axes, keepdim); },
        [](auto& line) { return extreme(line, 1); });
    add(
        "min", [=](auto& x) { return min(x, axes, keepdim); },
        [](auto& line) { return extreme(line, -1); });
    add(
        "argmax", [=](auto& x) { return argmax(x, axes, keepdim); },
        [](auto& line) { return ref::first_best(line, 1); }, DType::I64);
    add(
        "argmin", [=](auto& x) { return argmin(x, axes, keepdim); },
        [](auto& line) { return ref::first_best(line, -1); }, DType::I64);
    add(
        "variance", [=](auto& x) { return variance(x, axes, {.keepdim = keepdim}); },
        [](Line line) {
          const double centre = average(line);
          for (double& x : line) x = (x - centre) * (x - centre);
          return total(line) / static_cast<double>(line.size() - 1);
        });
    for (const double p : keepdim ? Line{2} : Line{1, 2, 3, INFINITY}) {
      add(
          "norm", [=](auto& x) { return norm(x, {p, axes, keepdim}); },
          [=](Line line) {
            for (double& x : line) x = std::pow(std::abs(x), std::isinf(p) ? 1 : p);
            return std::isinf(p) ? extreme(line, 1) : std::pow(total(line), 1 / p);
          });
    }
  }

  void along_axis(const Index& shape, int axis) {
    const auto add = [&](const char* name, const auto& op, const std::function<Line(Line)>& of_line,
                         std::optional<DType> discrete = {}) {
      cases.push_back({.name = name,
                       .shapes = {shape},
                       .op = [=](auto& x) { return op(x[0]); },
                       .expected = [=](auto& x) { return ref::map_lines(x[0], axis, of_line); },
                       .discrete = discrete});
    };
    const auto places = [](const Line& line, bool descending, std::size_t count) {
      Line order(line.size());
      std::iota(order.begin(), order.end(), 0);
      std::ranges::stable_sort(order, [&](std::size_t a, std::size_t b) {
        if (descending) std::swap(a, b);
        return line[a] < line[b] || (std::isnan(line[b]) && !std::isnan(line[a]));
      });
      order.resize(count);
      return order;
    };
    const auto values = [=](const Line& line, bool descending, std::size_t count) {
      Line chosen = places(line, descending, count);
      for (double& x : chosen) x = line[static_cast<std::size_t>(x)];
      return chosen;
    };
    add(
        "cumsum", [=](auto& x) { return cumsum(x, axis); },
        [](Line line) {
          std::partial_sum(line.begin(), line.end(), line.begin());
          return line;
        });
    add(
        "sort's indices", [=](auto& x) { return sort(x, axis, true).indices; },
        [=](const auto& line) { return places(line, true, line.size()); }, DType::I64);
    add(
        "topk's indices", [=](auto& x) { return topk(x, 3, axis, false).indices; },
        [=](const auto& line) { return places(line, false, 3); }, DType::I64);
    add(
        "topk", [=](auto& x) { return topk(x, 2, axis).values; },
        [=](const auto& line) { return values(line, true, 2); });
    // Among many values, some would swap places within a finite difference's step.
    if (shape[axis] < 100)
      add(
          "sort", [=](auto& x) { return sort(x, axis).values; },
          [=](const auto& line) { return values(line, false, line.size()); });
  }

  void others() {
    over_axes({3, 4, 19}, {0, 2}, false);
    over_axes({3, 4, 19}, {1}, true);
    over_axes({5, 70}, {1}, true);
    over_axes({3, 4, 5}, {0, 1, 2}, true);
    over_axes({4, 4201}, {1}, true);
    for (const int axis : {0, 1, 2}) along_axis({3, 5, 19}, axis);
    along_axis({5, 1100}, 1);
    along_axis({35, 301}, 0);
  }
};

}  // namespace

void add_reduction_cases(std::vector<OpCase>& cases) {
  Table table{cases};
  table.reductions();
  table.others();
}
