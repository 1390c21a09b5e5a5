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

Array reduce(const Array& x, const std::vector<int>& axes, bool keepdim,
             const std::function<double(const std::vector<double>&)>& of_line) {
  Index kept = x.shape;
  Index within(x.shape.size(), 1);
  for (const int axis : axes) std::swap(kept[axis], within[axis]);
  Array result = generate(kept, [&](const Index& outer) {
    return of_line(generate(within, [&](Index index) {
                     std::ranges::transform(index, outer, index.begin(), std::plus{});
                     return x.at(index);
                   }).values);
  });
  for (auto axis = axes.rbegin(); !keepdim && axis != axes.rend(); ++axis)
    result.shape = without(result.shape, *axis);
  return result;
}

Array map_lines(const Array& x, int axis,
                const std::function<std::vector<double>(std::vector<double>)>& of_line) {
  std::vector<std::vector<double>> lines;
  const Array numbers = reduce(x, {axis}, true, [&](const std::vector<double>& line) {
    lines.push_back(of_line(line));
    return static_cast<double>(lines.size() - 1);
  });
  return generate(with(x.shape, axis, std::ssize(lines.at(0))), [&](const Index& i) {
    return lines[static_cast<std::size_t>(numbers.at(i))][i[axis]];
  });
}

double first_best(const std::vector<double>& line, double sign) {
  std::size_t best = 0;
  for (std::size_t i = 0; i < line.size() && !std::isnan(line[best]); ++i) {
    if (std::isnan(line[i]) || sign * line[i] > sign * line[best]) best = i;
  }
  return static_cast<double>(best);
}

Array argmax(const Array& x, int axis) {
  return reduce(x, {axis}, false,
                [](const std::vector<double>& line) { return first_best(line, 1); });
}

Array rms_norm(const Array& x, const Array& weight) {
  const Array squares = row_mean(map(x, [](double value) { return value * value; }));
  return generate(x.shape, [&](const Index& i) {
    return x.at(i) / std::sqrt(squares.at(i) + 1e-6) * weight.at(i);
  });
}

Array rotary(const Array& x) {
  const int last = last_axis(x);
  const int64_t half = x.shape[last] / 2;
  return generate(x.shape, [&](const Index& i) {
    const int64_t pair = i[last] % half;
    const double angle = static_cast<double>(i[last - 1]) /
                         std::pow(1e4, static_cast<double>(pair) / static_cast<double>(half));
    const double partner =
        i[last] < half ? -x.at(with(i, last, pair + half)) : x.at(with(i, last, pair));
    return x.at(i) * std::cos(angle) + partner * std::sin(angle);
  });
}

Array conv1d(const Array& x, const Array& weight, const Array& bias, int64_t stride,
             int64_t padding, int64_t dilation) {
  const int64_t outputs = weight.shape[0];
  const int64_t inputs = weight.shape[1];
  const int64_t taps = weight.shape[2];
  const int64_t length = (x.shape[2] + 2 * padding - dilation * (taps - 1) - 1) / stride + 1;
  return generate({x.shape[0], outputs, length}, [&](const Index& i) {
    const int64_t group = i[1] / (outputs / (x.shape[1] / inputs));
    double total = bias.at({i[1]});
    for (int64_t channel = 0; channel < inputs; ++channel) {
      for (int64_t tap = 0; tap < taps; ++tap) {
        const int64_t at = i[2] * stride + tap * dilation - padding;
        total += weight.at({i[1], channel, tap}) *
                 (at >= 0 && at < x.shape[2] ? x.at({i[0], group * inputs + channel, at}) : 0);
      }
    }
    return total;
  });
}

Array recurrence(const Array& projected, const Array& initial, const Array& weight,
                 const Array& bias, const Index& lengths, bool reversed) {
  const int64_t steps = projected.shape[0];
  const int64_t width = initial.shape[2];
  const auto logistic = [](double x) { return 1 / (1 + std::exp(-x)); };
  std::vector<Array> states = {initial};
  for (int64_t turn = 0; turn < steps; ++turn) {
    const int64_t time = reversed ? steps - 1 - turn : turn;
    const Array before = states.back();
    const Array hidden = linear(before, weight, bias);
    states.push_back(generate(initial.shape, [&](const Index& i) {
      if (!lengths.empty() && time >= lengths[i[1]]) return before.at(i);
      const auto x = [&](int gate) { return projected.at({time, i[1], gate * width + i[2]}); };
      const auto h = [&](int gate) { return hidden.at({0, i[1], gate * width + i[2]}); };
      const auto gate = [&](int number) { return logistic(x(number) + h(number)); };
      if (initial.shape[0] == 1)
        return (1 - gate(1)) * std::tanh(x(2) + gate(0) * h(2)) + gate(1) * before.at(i);
      const double c = gate(1) * before.at({1, i[1], i[2]}) + gate(0) * std::tanh(x(2) + h(2));
      return i[0] == 1 ? c : gate(3) * std::tanh(c);
    }));
  }
  if (reversed) std::ranges::reverse(states);
  return generate(inserted(initial.shape, 1, steps + 1),
                  [&](const Index& i) { return states[i[1]].at(without(i, 1)); });
}

double gelu_tanh(double x) {
  return x * (1 + std::tanh(std::sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))) / 2;
}

}  // namespace reference
