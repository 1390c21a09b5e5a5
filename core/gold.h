#pragma once

#include <weft/core/tensor.h>

#include <utility>

namespace weft {

/// The label that marks a row as padding, unless a loss is told another.
inline constexpr int64_t default_ignore_index = -100;

/// What a loss compares its input with: one class index for each row.
class Gold {
 public:
  Gold(Tensor indices) : indices_(std::move(indices)) {}  // implicit: losses take plain tensors

  const Tensor& indices() const { return indices_; }

 private:
  Tensor indices_;
};

}  // namespace weft
