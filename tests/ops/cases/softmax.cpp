// Rows for softmax and the losses.
#include <weft/weft.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ops/op_cases.h"

namespace {

using namespace weft;
namespace ref = reference;
using ref::Array;
using ref::Index;

struct Table {
  std::vector<OpCase>& cases;

  void softmaxes() {
    for (const Index& shape :
         {Index{3, 5, 19}, Index{3, 0}, Index{0, 3}, Index{3, 1}, Index{9, 35}, Index{5, 1031}}) {
      for (int axis = 0; axis < static_cast<int>(shape.size()); ++axis) {
        if (shape[axis] > 0) {
          cases.push_back({"logsumexp",
                           {shape},
                           [=](auto& x) { return logsumexp(x[0], axis); },
                           [=](auto& x) { return ref::logsumexp(x[0], axis); }});
        }
        cases.push_back({"softmax_backward",
                         {shape, shape},
                         [=](auto& x) { return softmax_backward(x[0], x[1], axis); },
                         [=](auto& x) { return ref::softmax_backward(x[0], x[1], axis); },
                         false,
                         1e30,
                         0});
        cases.push_back({"log_softmax_backward",
                         {shape, shape},
                         [=](auto& x) { return log_softmax_backward(-x[0], x[1], axis); },
                         [=](auto& x) {
                           return ref::log_softmax_backward(ref::map(x[0], std::negate{}), x[1],
                                                            axis);
                         },
                         true,
                         1e30,
                         0});
        cases.push_back({"softmax",
                         {shape},
                         [=](auto& x) { return softmax(x[0], axis); },
                         [=](auto& x) { return ref::softmax(x[0], axis); }});
        cases.push_back({"log_softmax",
                         {shape},
                         [=](auto& x) { return log_softmax(x[0], axis); },
                         [=](auto& x) { return ref::log_softmax(x[0], axis); }});
      }
    }
  }

  /// Every fourth row is padding. With more than one input, they are projected to the logits.
  void loss(const std::vector<Index>& shapes, const Shape& rows, int64_t classes,
            const LossOptions& options) {
    Index labels;
    for (int64_t row = 0; row < rows.numel(); ++row)
      labels.push_back(row % 4 == 1 ? -100 : row * 7 % classes);
    const auto op = [=](const Tensors& x) {
      const Tensor gold = from_values(labels, rows);
      if (x.size() == 1) return cross_entropy(x[0], gold, options);
      return x.size() == 2 ? linear_cross_entropy(x[0], x[1], gold, options)
                           : linear_cross_entropy(x[0], x[1], x[2], gold, options);
    };
    const auto expected = [=](const Arrays& x) {
      const Array logits =
          x.size() == 1 ? x[0] : ref::linear(x[0], x[1], x.size() == 2 ? Array{{}, {0}} : x[2]);
      Array losses = ref::cross_entropy(logits, options.axis.index, labels, options.smoothing);
      if (options.reduction == Reduction::None) return losses;
      const int64_t count = options.reduction == Reduction::Sum
                                ? 1
                                : std::ssize(labels) - std::ranges::count(labels, -100);
      return Array{{}, {ref::total(losses).values[0] / std::max(1.0, static_cast<double>(count))}};
    };
    cases.push_back(
        {shapes.size() == 1 ? "cross_entropy" : "linear_cross_entropy", shapes, op, expected});
  }

  void losses() {
    for (const Reduction reduction : {Reduction::Mean, Reduction::Sum, Reduction::None}) {
      for (const double smoothing : {0.0, 0.1}) {
        const LossOptions options{.axis = 1, .smoothing = smoothing, .reduction = reduction};
        loss({{5, 37}}, {5}, 37, options);
        loss({{2, 5, 3, 2}}, {2, 3, 2}, 5, options);
        loss({{0, 3}}, {0}, 3, options);
        loss({{6, 5}, {19, 5}}, {6}, 19, options);
        loss({{0, 5}, {19, 5}, {19}}, {0}, 19, options);
        loss({{2, 3, 5}, {19, 5}, {19}}, {2, 3}, 19,
             {.axis = 2, .smoothing = smoothing, .reduction = reduction});
      }
    }
    loss({{7, 4099}}, {7}, 4099, {.axis = 1, .smoothing = 0.1});
    loss({{2, 3, 2}, {263, 2}}, {2, 3}, 263, {.axis = 2, .smoothing = 0.1});  // drops its padding
  }
};

}  // namespace

void add_softmax_cases(std::vector<OpCase>& cases) {
  Table table{cases};
  table.softmaxes();
  table.losses();
}
