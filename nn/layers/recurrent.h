// LSTM and GRU, with PyTorch's names and layouts, and batch first.
#pragma once

#include <weft/nn/params/params.h>
#include <weft/ops/recurrent.h>

namespace weft {

struct RecurrentOptions {
  int64_t layers = 1;
  bool bias = true;
  /// On the output of each layer but the last.
  double dropout = 0;
  bool bidirectional = false;
};

/// Both are [layers * directions, batch, width], and only an LSTM has `c`. Undefined means zeros.
struct RecurrentState {
  Tensor h{}, c{};

  /// The rows of the batch that `rows` names.
  RecurrentState selected(const Tensor& rows) const;
};

struct RecurrentOutput {
  Tensor output;  ///< [batch, positions, directions * width]
  RecurrentState state;
};

/// Of one layer in one direction.
struct RecurrentWeights {
  Tensor weight_ih, weight_hh, bias_ih, bias_hh;
};

class Recurrent {
 public:
  /// For `x` [batch, positions, in]. With `lengths` [batch], padding gives zeros and leaves the
  /// state alone, as with PyTorch's packed sequences.
  RecurrentOutput operator()(const Tensor& x, const RecurrentState& initial = {},
                             const Tensor& lengths = {}) const;

  /// In the order of the state's first axis.
  const std::vector<RecurrentWeights>& weights() const { return weights_; }

 protected:
  Recurrent(Cell cell, const Scope& s, int64_t in, int64_t width, const RecurrentOptions& options);

 private:
  const char* name() const { return cell_ == Cell::Lstm ? "LSTM" : "GRU"; }
  /// [layers * directions, states, batch, width]
  Tensor stacked(const RecurrentState& state, const Tensor& x) const;

  Cell cell_;
  int64_t in_, width_;
  RecurrentOptions options_;
  std::vector<RecurrentWeights> weights_;
};

struct LSTM : Recurrent {
  LSTM(const Scope& s, int64_t in, int64_t width, const RecurrentOptions& options = {})
      : Recurrent(Cell::Lstm, s, in, width, options) {}
};

struct GRU : Recurrent {
  GRU(const Scope& s, int64_t in, int64_t width, const RecurrentOptions& options = {})
      : Recurrent(Cell::Gru, s, in, width, options) {}
};

}  // namespace weft
