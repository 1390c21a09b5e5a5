#pragma once

#include <weft/nn/optim/optimizer.h>

namespace weft {

/// OptimizerOptions explains the members that it shares.
struct MuonOptions {
  Schedule lr = 1e-3;
  double momentum = 0.95;
  bool nesterov = true;
  int newton_schulz_steps = 5;
  /// Scales a matrix's update to the size of AdamW's, so that one rate serves both (Liu et al.,
  /// 2025).
  bool match_adamw = false;
  /// Matrices to leave to AdamW, as is usual for embeddings and the output layer.
  NamePatterns adamw{};
  double weight_decay = 0.1;
  double clip = 0;
  NamePatterns no_decay{};
  std::vector<ParamGroup> groups{};
};

/// Muon (Jordan et al., 2024) moves a matrix along its momentum with the singular values evened
/// out. Parameters that do not have two axes are updated by AdamW, with its default betas.
struct Muon : Optimizer {
  explicit Muon(const Params& params, const MuonOptions& options = {});
};

}  // namespace weft
