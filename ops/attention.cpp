#include <weft/ops/attention.h>
#include <weft/ops/choice.h>
#include <weft/ops/create.h>
#include <weft/ops/fold.h>
#include <weft/ops/support.h>
#include <weft/ops/view.h>

#include <array>
#include <cmath>

namespace weft {
namespace {

Tensor with_adjacent_depth(const Tensor& x) { return x.strides()[3] == 1 ? x : launch::clone(x); }

/// Of this [batch, heads, positions, depth] shape, with the heads of a position side by side.
Tensor empty_heads(const Shape& shape, const TensorOptions& options) {
  return transpose(empty({shape[0], shape[2], shape[1], shape[3]}, options), 1, 2);
}

struct Operands {
  Tensor q, k, v, mask, key_lengths;

  Shape scores_shape() const { return q.shape().with(3, k.size(2)); }

  AttentionProblem problem(double scale, bool causal) const {
    return {q.size(0),
            q.size(1),
            q.size(2),
            k.size(2),
            q.size(3),
            v.size(3),
            scale,
            causal,
            static_cast<const int64_t*>(launch::input(key_lengths)),
            mask.defined() ? launch::strided_input(mask, scores_shape()) : StridedInput{},
            launch::strided_input(q),
            launch::strided_input(k),
            launch::strided_input(v)};
  }
};

Operands checked_operands(const Tensor& q, const Tensor& k, const Tensor& v,
                          const AttentionOptions& options) {
  check_floating("attention", {q, k, v}, {options.mask});
  WEFT_CHECK(q.rank() == 4 && k.rank() == 4 && v.rank() == 4 &&
                 q.shape().without(2) == k.shape().without(2) &&
                 k.shape().without(3) == v.shape().without(3),
             "attention: q {}, k {} and v {} do not fit [batch, heads, positions, depth]",
             q.shape(), k.shape(), v.shape());
  Operands operands{
      with_adjacent_depth(q), with_adjacent_depth(k), with_adjacent_depth(v), options.mask, {}};
  WEFT_CHECK(
      !options.mask.defined() || broadcasts_to(options.mask.shape(), operands.scores_shape()),
      "attention: a mask of shape {} does not broadcast to the scores' {}", options.mask.shape(),
      operands.scores_shape());
  if (options.key_lengths.defined()) {
    WEFT_CHECK(options.key_lengths.shape() == Shape{q.size(0)},
               "attention: key lengths of shape {} do not fit a batch of {}",
               options.key_lengths.shape(), q.size(0));
    operands.key_lengths = packed_indices("attention", options.key_lengths, q);
  }
  return operands;
}

/// Views of q, k and v in `packed`, which is [batch, positions, 3, heads, depth].
std::array<Tensor, 3> unpacked(const Tensor& packed) {
  const auto part = [&](int index) { return transpose(select(detach(packed), 2, index), 1, 2); };
  return {part(0), part(1), part(2)};
}

void attention_backward(BackwardStep& step, double scale, bool causal, bool is_packed) {
  const Operands in{step.saved(0), step.saved(1), step.saved(2), step.saved(3), step.saved(4)};
  const Tensor dy = with_adjacent_depth(step.upstream());
  const auto like = [&](const Tensor& x) { return empty_heads(x.shape(), dy.options()); };
  Tensor dpacked = is_packed ? empty(step.shape(0), dy.options()) : Tensor();
  auto [dq, dk, dv] =
      is_packed ? unpacked(dpacked) : std::array{like(in.q), like(in.k), like(in.v)};
  Tensor dmask = step.wants(3) ? zeros(in.scores_shape(), compute_options(dy)) : Tensor();
  launch::on(dy).attention.backward(
      {dy.dtype(), in.problem(scale, causal), launch::strided_input(step.saved(5)),
       step.saved(6).bytes(), launch::strided_input(dy), launch::strided_output(dq),
       launch::strided_output(dk), launch::strided_output(dv), launch::output(dmask)});
  step.add(0, std::move(is_packed ? dpacked : dq));
  step.add(1, std::move(dk));
  step.add(2, std::move(dv));
  add_reduced(step, 3, std::move(dmask));
}

/// If q, k and v are `unpacked(packed)`, their gradients go to that.
Tensor attend(const Tensor& q, const Tensor& k, const Tensor& v, const AttentionOptions& options,
              const Tensor& packed = {}) {
  const Operands in = checked_operands(q, k, v, options);
  const double scale = options.scale.value_or(1 / std::sqrt(static_cast<double>(q.size(3))));
  const bool causal = options.causal;
  const bool is_packed = packed.defined();
  const Tensor& first = is_packed ? packed : q;
  const Tensor y = empty_heads(q.shape().with(3, v.size(3)), q.options());
  const bool linked =
      needs_grad(first) || needs_grad(k) || needs_grad(v) || needs_grad(options.mask);
  const Tensor statistics =
      linked ? empty({2, q.shape().numel(0, 3)}, compute_options(q)) : Tensor();
  launch::on(y).attention.forward({y.dtype(), in.problem(scale, causal), launch::strided_output(y),
                                   launch::output(statistics)});
  return record(y,
                {.name = "attention",
                 .inputs = {first, k, v, options.mask},
                 .saved = {in.q, in.k, in.v, in.mask, in.key_lengths, y, statistics},
                 .parameters = {{"scale", scale}, {"causal", causal}}},
                [=](BackwardStep& step) { attention_backward(step, scale, causal, is_packed); });
}

AttentionOptions with_additive_mask(AttentionOptions options, const Tensor& q) {
  if (options.mask.defined() && options.mask.dtype() == DType::Bool)
    options.mask = where(options.mask, zeros({}, q.options()), -INFINITY);
  return options;
}

/// With several heads of `q` for each of `k` and `v`.
Tensor attend_in_groups(const Tensor& q, const Tensor& k, const Tensor& v,
                        AttentionOptions options) {
  const int64_t group = q.size(1) / k.size(1);
  if (q.size(2) == 1 && !options.mask.defined()) {
    // A lone query sees every key, so a group's heads can pass for the queries of one.
    options.causal = false;
    const Tensor y = attend(reshape(q, {q.size(0), k.size(1), group, q.size(3)}), k, v, options);
    return reshape(y, q.shape().with(3, v.size(3)));
  }
  const auto repeated = [&](const Tensor& x) {
    return flatten(expand(unsqueeze(x, 2), x.shape().with_inserted(2, group)), 1, 2);
  };
  return attend(q, repeated(k), repeated(v), options);
}

}  // namespace

Tensor attention(const Tensor& q, const Tensor& k, const Tensor& v,
                 const AttentionOptions& options) {
  const auto rule = [&](int input, int axis) {
    constexpr int batch = -4, heads = -3, queries = -2;
    if (input == 4) return batch;
    const bool by_query = input == 0 || input == 3;
    const bool passes = axis == batch || (axis == heads && q.size(1) == k.size(1)) ||
                        (axis == queries && by_query && !options.causal);
    return passes ? axis : mixed_axis;
  };
  return observed("attention", {&q, &k, &v, &options.mask, &options.key_lengths}, rule, [&] {
    check_floating("attention", {q, k, v});
    const AttentionOptions additive = with_additive_mask(options, q);
    const bool grouped = q.rank() == 4 && k.rank() == 4 && v.rank() == 4 && k.size(1) > 0 &&
                         q.size(1) > k.size(1) && q.size(1) % k.size(1) == 0;
    return grouped ? attend_in_groups(q, k, v, additive) : attend(q, k, v, additive);
  });
}

Tensor packed_attention(const Tensor& packed, const AttentionOptions& options) {
  const auto rule = [](int input, int axis) {
    constexpr int batch = -4;
    return input == 2 || axis == (input == 0 ? batch - 1 : batch) ? batch : mixed_axis;
  };
  return observed("packed_attention", {&packed, &options.mask, &options.key_lengths}, rule, [&] {
    check_floating("packed_attention", {packed});
    WEFT_CHECK(packed.rank() == 5 && packed.size(2) == 3,
               "packed_attention: shape {} is not [batch, positions, 3, heads, depth]",
               packed.shape());
    const auto [q, k, v] = unpacked(packed);
    return attend(q, k, v, with_additive_mask(options, q), packed);
  });
}

}  // namespace weft
