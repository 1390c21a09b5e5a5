#include "ops/reference.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace reference {
namespace {

using std::int64_t;

Index with(Index index, std::size_t axis, int64_t value) {
  index[axis] = value;
  return index;
}

Index without(Index index, int axis) {
  index.erase(index.begin() + axis);
  return index;
}

Index inserted(Index index, int axis, int64_t value) {
  index.insert(index.begin() + axis, value);
  return index;
}

Index broadcast(Index a, Index b) {
  if (a.size() < b.size()) std::swap(a, b);
  for (std::size_t i = 1; i <= b.size(); ++i) {
    if (a[a.size() - i] == 1) a[a.size() - i] = b[b.size() - i];
  }
  return a;
}

int last_axis(const Array& x) { return static_cast<int>(x.shape.size()) - 1; }

/// Folds along an axis, which stays with size 1.
Array fold(const Array& x, int axis, double first,
           const std::function<double(double, double)>& next) {
  return generate(with(x.shape, axis, 1), [&](Index index) {
    double result = first;
    for (index[axis] = 0; index[axis] < x.shape[axis]; ++index[axis])
      result = next(result, x.at(index));
    return result;
  });
}

Array row_mean(const Array& x) {
  const auto width = static_cast<double>(x.shape.back());
  return fold(x, last_axis(x), 0, [&](double mean, double value) { return mean + value / width; });
}

}  // namespace

double Array::at(const Index& index) const {
  int64_t offset = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1) offset = offset * shape[axis] + index[index.size() - shape.size() + axis];
  }
  return values.at(offset);
}

Array generate(const Index& shape, const std::function<double(const Index&)>& element) {
  const int64_t count = std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies{});
  Array result{shape, std::vector<double>(count)};
  Index index(shape.size());
  for (double& value : result.values) {
    value = element(index);
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      if (++index[axis] < shape[axis]) break;
      index[axis] = 0;
    }
  }
  return result;
}

Array map(const Array& x, const std::function<double(double)>& function) {
  return generate(x.shape, [&](const Index& index) { return function(x.at(index)); });
}

Array zip(const Array& a, const Array& b, const std::function<double(double, double)>& function) {
  return generate(broadcast(a.shape, b.shape),
                  [&](const Index& index) { return function(a.at(index), b.at(index)); });
}

Array transpose(const Array& x, int axis0, int axis1) {
  const auto swapped = [&](Index index) {
    std::swap(index[axis0], index[axis1]);
    return index;
  };
  return generate(swapped(x.shape), [&](const Index& index) { return x.at(swapped(index)); });
}

Array sum(const Array& x, int axis) {
  return {without(x.shape, axis), fold(x, axis, 0, std::plus{}).values};
}

Array total(const Array& x) {
  return {{}, {std::accumulate(x.values.begin(), x.values.end(), 0.0)}};
}

Array matmul(const Array& a, const Array& b) {
  const Index shape = broadcast(with(a.shape, last_axis(a), 1), with(b.shape, last_axis(b) - 1, 1));
  Index left;
  Index right;
  return generate(shape, [&](const Index& index) {
    left = right = index;
    double result = 0;
    for (int64_t k = 0; k < a.shape.back(); ++k) {
      left.back() = right[right.size() - 2] = k;
      result += a.at(left) * b.at(right);
    }
    return result;
  });
}

Array linear(const Array& x, const Array& weight, const Array& bias) {
  return zip(matmul(x, transpose(weight, 0, 1)), bias, std::plus{});
}

Array layer_norm(const Array& x, const Array& weight, const Array& bias) {
  const Array centred = zip(x, row_mean(x), std::minus{});
  const Array normed =
      zip(centred, row_mean(zip(centred, centred, std::multiplies{})),
          [](double value, double variance) { return value / std::sqrt(variance + 1e-5); });
  return zip(zip(normed, weight, std::multiplies{}), bias, std::plus{});
}

Array log_softmax(const Array& x, int axis) {
  const Array largest =
      fold(x, axis, -HUGE_VAL, [](double a, double b) { return b > a || std::isnan(b) ? b : a; });
  const Array shifted = zip(x, largest, std::minus{});
  const Array totals =
      fold(shifted, axis, 0, [](double sum, double value) { return sum + std::exp(value); });
  return generate(x.shape, [&](const Index& index) {
    return largest.at(index) == -HUGE_VAL ? -HUGE_VAL
                                          : shifted.at(index) - std::log(totals.at(index));
  });
}

Array softmax(const Array& x, int axis) {
  return map(log_softmax(x, axis), [](double y) { return std::exp(y); });
}

Array logsumexp(const Array& x, int axis) {
  const auto add_logs = [](double a, double b) {
    if (std::isnan(a + b)) return std::nan("");
    return a == -HUGE_VAL ? b : std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
  };
  const Array checked =
      map(x, [](double value) { return value == HUGE_VAL ? std::nan("") : value; });
  return {without(x.shape, axis), fold(checked, axis, -HUGE_VAL, add_logs).values};
}

Array softmax_backward(const Array& p, const Array& dp, int axis) {
  const Array dot = fold(zip(p, dp, std::multiplies{}), axis, 0, std::plus{});
  return zip(p, zip(dp, dot, std::minus{}), std::multiplies{});
}

Array log_softmax_backward(const Array& y, const Array& dy, int axis) {
  const Array spread = zip(y, fold(dy, axis, 0, std::plus{}),
                           [](double one, double sum) { return std::exp(one) * sum; });
  return zip(dy, spread, std::minus{});
}

Array attention(const Array& q, const Array& k, const Array& v, bool causal,
                const Index& key_lengths, const Array& mask) {
  const Array products = matmul(q, transpose(k, 2, 3));
  const Array scores = generate(products.shape, [&](const Index& i) {
    const bool hidden = (causal && i[3] > i[2] + k.shape[2] - q.shape[2]) ||
                        (!key_lengths.empty() && i[3] >= key_lengths[i[0]]);
    return hidden ? -HUGE_VAL : products.at(i) / std::sqrt(q.shape[3]) + mask.at(i);
  });
  return matmul(softmax(scores, 3), v);
}

Array cross_entropy(const Array& logits, int axis, const Index& labels, double smoothing) {
  const Array y = log_softmax(logits, axis);
  const int64_t classes = logits.shape[axis];
  std::size_t row = 0;
  return generate(without(logits.shape, axis), [&](const Index& index) {
    const int64_t label = labels[row++];
    double loss = 0;
    for (int64_t c = 0; c < classes && label != -100; ++c) {
      const double gold =
          (c == label ? 1 - smoothing : 0) + smoothing / static_cast<double>(classes);
      if (gold != 0) loss -= gold * y.at(inserted(index, axis, c));
    }
    return loss;
  });
}

double gelu(double x) { return x * (1 + std::erf(x / std::sqrt(2.0))) / 2; }
double relu(double x) { return x < 0 ? 0 : x; }

}  // namespace reference
