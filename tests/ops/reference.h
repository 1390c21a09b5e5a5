// What the ops compute, in plain loops over doubles that share no code with the library.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

namespace reference {

using Index = std::vector<std::int64_t>;

struct Array {
  Index shape;
  std::vector<double> values;

  /// Broadcasts: `index` may have more axes, and is ignored along axes of size 1.
  double at(const Index& index) const;
};

Array generate(const Index& shape, const std::function<double(const Index&)>& element);
Array map(const Array& x, const std::function<double(double)>& function);
Array zip(const Array& a, const Array& b, const std::function<double(double, double)>& function);
Array transpose(const Array& x, int axis0, int axis1);
Array sum(const Array& x, int axis);
Array total(const Array& x);
Array matmul(const Array& a, const Array& b);
Array linear(const Array& x, const Array& weight, const Array& bias = {{}, {0}});
Array layer_norm(const Array& x, const Array& weight, const Array& bias = {{}, {0}});
Array log_softmax(const Array& x, int axis);
Array softmax(const Array& x, int axis);
Array logsumexp(const Array& x, int axis);
Array softmax_backward(const Array& p, const Array& dp, int axis);
Array log_softmax_backward(const Array& y, const Array& dy, int axis);
Array attention(const Array& q, const Array& k, const Array& v, bool causal,
                const Index& key_lengths, const Array& mask = {{}, {0}});
/// One loss for each label; 0 where it is -100.
Array cross_entropy(const Array& logits, int axis, const Index& labels, double smoothing);
/// `of_line` gets the elements along `axes`, in row-major order.
Array reduce(const Array& x, const std::vector<int>& axes, bool keepdim,
             const std::function<double(const std::vector<double>&)>& of_line);
Array map_lines(const Array& x, int axis,
                const std::function<std::vector<double>(std::vector<double>)>& of_line);
/// The place of the first NaN, or of the first maximum of `sign` times the values.
double first_best(const std::vector<double>& line, double sign);
Array argmax(const Array& x, int axis);
Array rms_norm(const Array& x, const Array& weight);
/// With positions along the last axis but one.
Array rotary(const Array& x);
Array conv1d(const Array& x, const Array& weight, const Array& bias, std::int64_t stride,
             std::int64_t padding, std::int64_t dilation);
/// An LSTM if there are two states, and a GRU if one.
Array recurrence(const Array& projected, const Array& initial, const Array& weight,
                 const Array& bias, const Index& lengths, bool reversed);
double gelu_tanh(double x);
double gelu(double x);
double relu(double x);

}  // namespace reference
