// Runs a kernel that has no 16-bit form on f32 copies of its operands.
#pragma once

#include <weft/device/backend.h>
#include <weft/device/cpu/scratch.h>

#include <list>
#include <utility>
#include <vector>

namespace weft::cpu {

/// Each `widen` points a kernel's f16 or bf16 operands at copies, and `finish` rounds the results
/// back.
class Widening {
 public:
  explicit Widening(DType narrow) : narrow_(narrow) {}

  void widen(FoldArgs& args);
  void widen(MatmulArgs& args);
  void widen(LayerNormArgs& args);
  void widen(LayerNormBackwardArgs& args);
  void widen(AttentionArgs& args);
  void widen(AttentionBackwardArgs& args);
  void widen(DropoutArgs& args);
  void finish() const;

 private:
  void widen(AttentionProblem& problem);
  void widen(MatrixInput& matrix, int64_t batch, int64_t rows, int64_t columns);
  void input(StridedInput& operand, Shape shape);
  void input(const void*& operand, int64_t count);
  void output(StridedOutput& operand, const Shape& shape, bool accumulate = false);
  void output(void*& operand, int64_t count, bool accumulate = false);

  DType narrow_;
  std::list<Scratch<float>> copies_;
  std::vector<CopyArgs> results_;
};

template <class Args, class Kernel>
void in_f32(Args args, const Kernel& kernel) {
  Widening widening(std::exchange(args.dtype, DType::F32));
  widening.widen(args);
  kernel(args);
  widening.finish();
}

}  // namespace weft::cpu
