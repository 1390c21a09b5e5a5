// Watching the ops that a thread runs. Profiles, the search for a NaN, streaming and recomputation
// are built on this.
#pragma once

#include <weft/core/tensor.h>

#include <functional>
#include <initializer_list>
#include <span>
#include <string_view>

namespace weft {

/// The axis of an op's result that an axis of one of its inputs becomes, position for position.
/// Both count from the end, as broadcasting lines them up. Or one of the two values below.
using AxisRule = std::function<int(int input, int axis)>;
/// A value of the result depends on several positions along the axis, or on which one it is.
inline constexpr int mixed_axis = 0;
/// The result has the input's elements in the same order.
inline constexpr int reshaped_axis = 1;

/// A braced list or a vector, for the length of a call. Any may be null or undefined.
struct OpInputs : std::span<const Tensor* const> {
  OpInputs(std::initializer_list<const Tensor*> list) : span(list.begin(), list.size()) {}
  OpInputs(const std::vector<const Tensor*>& list) : span(list) {}
};

std::vector<const Tensor*> pointers_to(const Tensors& tensors);

struct OpCall {
  std::string_view name;
  OpInputs inputs;
  AxisRule axes;
  /// A link's backward step: it lists no inputs, and its results are gradients.
  bool is_backward = false;
  /// A user's own op, whose body may be made of others.
  bool is_custom = false;
};

inline bool is_given(const Tensor* input) { return input != nullptr && input->defined(); }

/// While it lives, it is told of each op on the thread that made it, but not of those that an op
/// is made of.
class OpObserver {
 public:
  OpObserver(const OpObserver&) = delete;
  OpObserver& operator=(const OpObserver&) = delete;

 protected:
  /// One that looks inside is told of a custom op, and of the ops that it is made of too.
  explicit OpObserver(bool looks_inside = false);
  virtual ~OpObserver();

  virtual void before(const OpCall&) {}
  /// Not called if the op throws.
  virtual void after(const OpCall& call, const Tensors& results) = 0;

 private:
  friend bool ops_are_observed();
  friend void observe(const OpCall& call, const std::function<Tensors()>& op);

  bool looks_inside_, is_in_op_ = false;
};

bool ops_are_observed();
void observe(const OpCall& call, const std::function<Tensors()>& op);

/// Runs `op`, which returns a tensor, a vector of them or a struct of two, as one call.
template <class Rule, class Op>
auto observed(std::string_view name, OpInputs inputs, const Rule& axes, const Op& op) {
  if (!ops_are_observed()) return op();
  decltype(op()) result;
  observe({name, inputs, axes}, [&]() -> Tensors {
    result = op();
    if constexpr (std::is_aggregate_v<decltype(op())>) {
      const auto& [first, second] = result;
      return {first, second};
    } else {
      return Tensors{result};
    }
  });
  return result;
}

}  // namespace weft
