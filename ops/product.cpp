#include <weft/core/capture.h>
#include <weft/ops/fold.h>
#include <weft/ops/product.h>
#include <weft/ops/support.h>
#include <weft/ops/view.h>

#include <algorithm>

namespace weft {
namespace {

/// Whether `x`'s elements are adjacent along `fast` and its lines along `slow` do not overlap.
bool is_stored_as(const Tensor& x, int slow, int fast) {
  const Shape& shape = x.shape();
  return (shape[fast] <= 1 || x.strides()[fast] == 1) &&
         (shape[slow] <= 1 || x.strides()[slow] >= shape[fast]);
}

}  // namespace

Factor::Factor(const Tensor& x) {
  const int rows = x.rank() - 2;
  const bool readable = is_stored_as(x, rows, rows + 1) || is_stored_as(x, rows + 1, rows);
  tensor_ = readable ? detach(x) : launch::clone(x);
}

Factor Factor::rows_of(const Tensor& x) {
  return Factor(reshape(detach(x), {x.shape().numel(0, x.rank() - 1), x.size(-1)}));
}

Factor Factor::transposed() const { return Factor(transpose(tensor_)); }

Factor Factor::slice_rows(int64_t begin, int64_t end) const {
  return Factor(slice(tensor_, -2, begin, end));
}

MatrixInput Factor::input() const {
  const int rows = tensor_.rank() - 2;
  const bool transposed = !is_stored_as(tensor_, rows, rows + 1);
  const int slow = transposed ? rows + 1 : rows;
  const int fast = transposed ? rows : rows + 1;
  return {tensor_.bytes(), std::max(tensor_.strides()[slow], tensor_.shape()[fast]), transposed,
          rows > 0 ? tensor_.strides()[0] : 0};
}

MatmulArgs product_args(const Factor& a, const Factor& b, Output c) {
  const Tensor& left = a.tensor_;
  return {left.dtype(),  left.shape().numel(0, left.rank() - 2),
          left.size(-2), b.tensor_.size(-1),
          left.size(-1), a.input(),
          b.input(),     c};
}

void multiply(const Factor& a, const Factor& b, Output c) {
  launch::on(a.tensor()).matmul.matmul(product_args(a, b, c));
}

void multiply_wide(const Factor& a, const Factor& b, Output c) {
  MatmulArgs args = product_args(a, b, c);
  args.wide_result = true;
  launch::on(a.tensor()).matmul.matmul(args);
}

void check_projection(std::string_view op, const Tensor& x, const Tensor& weight,
                      const Tensor& bias) {
  check_floating(op, {x, weight}, {bias});
  WEFT_CHECK(x.rank() >= 1 && weight.rank() == 2 && x.size(-1) == weight.size(1),
             "{}: an input of shape {} does not fit a weight of shape {}: expected [..., in] and "
             "[out, in]",
             op, x.shape(), weight.shape());
  WEFT_CHECK(!bias.defined() || (bias.rank() == 1 && bias.size(0) == weight.size(0)),
             "{}: a bias of shape {} does not fit a weight of shape {}", op, bias.shape(),
             weight.shape());
}

void backward_projection(const Factor& dz, const Tensor& x, const Tensor& weight,
                         const ProjectionGradients& gradients) {
  const auto& [dx, dweight, dbias] = gradients;
  side_by_side(
      dz.tensor().device(), are_apart(dx, dweight, dbias),
      if_wanted(dx, [&](Output to) { multiply(dz, Factor(weight), to); }),
      if_wanted(dweight,
                [&](Output to) { multiply_wide(dz.transposed(), Factor::rows_of(x), to); }),
      if_wanted(dbias, [&](Output to) { fold_to(to, {dz.tensor().size(1)}, dz.tensor()); }));
}

}  // namespace weft
