// Following a backward pass leaf by leaf. For Weft's own sources.
#pragma once

#include <weft/core/tensor.h>

#include <utility>

namespace weft {

/// While it lives, it is told how `backward` gets on, on the thread that made it.
class LeafListener {
 public:
  LeafListener(const LeafListener&) = delete;
  LeafListener& operator=(const LeafListener&) = delete;

  /// The innermost one, or null.
  static LeafListener* current() { return current_; }

  /// The leaves behind the result, in the order in which the pass will finish them.
  virtual void before_pass(const Tensors& leaves) = 0;
  /// The pass will add nothing more to this leaf's gradient.
  virtual void finished(const Tensor& leaf) = 0;

 protected:
  LeafListener() : outer_(std::exchange(current_, this)) {}
  virtual ~LeafListener() { current_ = outer_; }

 private:
  static inline thread_local LeafListener* current_ = nullptr;

  LeafListener* outer_;
};

}  // namespace weft
