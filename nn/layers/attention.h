#pragma once

#include <weft/nn/layers/basic.h>
#include <weft/nn/layers/key_value_cache.h>
#include <weft/nn/layers/positions.h>
#include <weft/nn/layers/slot_cache.h>
#include <weft/ops/attention.h>

namespace weft {

/// Inputs and results are [batch, positions, width]. Files hold its weights as PyTorch's do.
struct MultiheadAttention {
  Scope s;
  int64_t width, heads;
  /// With this while training, or with relative positions, the weights of every query for every key
  /// are held in memory, which is slower.
  double weight_dropout = 0;
  /// Of the RelativePositions that the heads share; 0 for none.
  int64_t reach = 0;
  int64_t depth = width / std::max<int64_t>(heads, 1);
  Linear q_proj{s / "q_proj", width, width};
  Linear k_proj{s / "k_proj", width, width};
  Linear v_proj{s / "v_proj", width, width};
  Linear out_proj{s / "out_proj", width, width};
  std::string in_proj_weight =
      s.pack("in_proj_weight", {q_proj.weight, k_proj.weight, v_proj.weight});
  std::string in_proj_bias = s.pack("in_proj_bias", {q_proj.bias, k_proj.bias, v_proj.bias});
  std::optional<RelativePositions> relative = make_relative();

  KeysValues project(const Tensor& memory) const;
  Tensor attend(const Tensor& x, const KeysValues& memory,
                const AttentionOptions& options = {}) const;
  /// [batch, heads, queries, keys]: how much `attend` takes of each value, before dropout.
  Tensor weights(const Tensor& x, const KeysValues& memory,
                 const AttentionOptions& options = {}) const;

  /// For a step of a search, without dropout: x [rows, 1, width] attends to its row's slots.
  Tensor attend(const Tensor& x, const SlotCache& memory, const SlotTable& table) const;

  /// Self-attention.
  Tensor operator()(const Tensor& x, const AttentionOptions& options = {}) const {
    return attend(x, project(x), options);
  }

 private:
  std::optional<RelativePositions> make_relative() const;
};

struct SelfAttentionOptions {
  /// For rotary positions: `sinusoidal_positions(most_positions, depth)`.
  Tensor rotary_table{};
  /// If given, x continues what it holds, and is added to it.
  KeyValueCache* cache = nullptr;
  /// These are as in AttentionOptions.
  bool causal = true;
  Tensor key_lengths{}, mask{};
  std::optional<double> scale{};
};

/// Self-attention on [batch, positions, width] in which groups of heads share their keys and values
/// (Ainslie et al., 2023), with Llama's names. It is causal by default.
struct GroupedQueryAttention {
  Scope s;
  int64_t width, heads, key_value_heads;
  int64_t depth = width / std::max<int64_t>(heads, 1);
  bool bias = false;
  Linear q_proj{s / "q_proj", width, heads * depth, {bias}};
  Linear k_proj{s / "k_proj", width, key_value_heads * depth, {bias}};
  Linear v_proj{s / "v_proj", width, key_value_heads * depth, {bias}};
  Linear o_proj{s / "o_proj", heads * depth, width, {bias}};

  Tensor operator()(const Tensor& x, const SelfAttentionOptions& options = {}) const;
};

/// [batch, positions, heads * depth] as [batch, heads, positions, depth], and back.
Tensor split_heads(const Tensor& x, int64_t heads);
Tensor merge_heads(const Tensor& x);

}  // namespace weft
