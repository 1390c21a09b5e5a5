#include <weft/device/cpu/backend.h>
#include <weft/device/cpu/widening.h>

namespace weft::cpu {

void Widening::input(StridedInput& operand, Shape shape) {
  if (operand.data == nullptr) return;
  for (int axis = 0; axis < shape.rank(); ++axis) {  // what is broadcast is copied once
    if (operand.strides[axis] == 0) shape[axis] = std::min<int64_t>(shape[axis], 1);
  }
  StridedOutput copy{copies_.emplace_back(shape.numel()).data(), packed_strides(shape)};
  backend().layout.copy({shape, narrow_, DType::F32, operand, copy});
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (operand.strides[axis] == 0) copy.strides[axis] = 0;
  }
  operand = {copy.data, copy.strides};
}

void Widening::input(const void*& operand, int64_t count) {
  StridedInput strided{operand, {1}};
  input(strided, {count});
  operand = strided.data;
}

void Widening::output(StridedOutput& operand, const Shape& shape, bool accumulate) {
  if (operand.data == nullptr) return;
  const StridedOutput copy{copies_.emplace_back(shape.numel()).data(), packed_strides(shape)};
  if (accumulate)
    backend().layout.copy({shape, narrow_, DType::F32, {operand.data, operand.strides}, copy});
  results_.push_back({shape, DType::F32, narrow_, {copy.data, copy.strides}, operand});
  operand = copy;
}

void Widening::output(void*& operand, int64_t count, bool accumulate) {
  StridedOutput strided{operand, {1}};
  output(strided, {count}, accumulate);
  operand = strided.data;
}

void Widening::finish() const {
  for (const CopyArgs& result : results_) backend().layout.copy(result);
}

void Widening::widen(FoldArgs& args) {
  StridedInput x{args.x, {args.outer_step, args.count_step, 1}};
  input(x, {args.outer, args.count, args.inner});
  args.x = x.data;
  args.outer_step = x.strides[0];
  args.count_step = x.strides[1];
}

void Widening::widen(MatrixInput& matrix, int64_t batch, int64_t rows, int64_t columns) {
  if (matrix.transposed) std::swap(rows, columns);
  StridedInput stored{matrix.data, {matrix.batch_stride, matrix.leading, 1}};
  input(stored, {batch, rows, columns});
  matrix = {stored.data, columns, matrix.transposed, stored.strides[0]};
}

void Widening::widen(MatmulArgs& args) {
  widen(args.a, args.batch, args.m, args.k);
  widen(args.b, args.batch, args.k, args.n);
  input(args.bias, args.n);
  const int64_t count = args.batch * args.m * args.n;
  if (!args.wide_result) output(args.c.data, count, args.c.accumulate);
  output(args.before_activation, count);
}

void Widening::widen(LayerNormArgs& args) {
  input(args.x, args.rows * args.width);
  input(args.weight, args.width);
  input(args.bias, args.width);
  output(args.y, args.rows * args.width);
}

void Widening::widen(LayerNormBackwardArgs& args) {
  input(args.dy, args.rows * args.width);
  input(args.x, args.rows * args.width);
  input(args.weight, args.width);
  output(args.dx.data, args.rows * args.width, args.dx.accumulate);
}

void Widening::widen(AttentionProblem& p) {
  input(p.mask, {p.batch, p.heads, p.queries, p.keys});
  input(p.q, p.q_shape());
  input(p.k, p.k_shape());
  input(p.v, p.v_shape());
}

void Widening::widen(AttentionArgs& args) {
  widen(args.problem);
  output(args.y, args.problem.y_shape());
}

void Widening::widen(AttentionBackwardArgs& args) {
  widen(args.problem);
  input(args.dy, args.problem.y_shape());
  output(args.dq, args.problem.q_shape());
  output(args.dk, args.problem.k_shape());
  output(args.dv, args.problem.v_shape());
}

void Widening::widen(DropoutArgs& args) {
  input(args.x, args.count);
  input(args.residual, args.count);
  output(args.y, args.count);
}

}  // namespace weft::cpu
