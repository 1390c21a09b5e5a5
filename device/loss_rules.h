// The choices that the loss kernels and their formulas branch on. docs/losses.md derives each rule.
#pragma once

#include <cstdint>

namespace weft {

enum class Loss : std::uint8_t {
  CrossEntropy,          ///< -sum(g log p)
  SquaredErrorShortcut,  ///< reports the squared error, but passes p - g straight to the logits
  SquaredError,          ///< sum((p - g)^2) / 2
  OneHotError,           ///< the squared error over the classes with g >= 1 only
  KlDivergence,          ///< sum(g (log g - log p))
};

/// What a loss's input holds.
enum class Scores : std::uint8_t { Logits, LogProbabilities, Probabilities };

/// What a loss is differentiated by. `Logits` goes through the softmax that made the scores.
enum class GradientOf : std::uint8_t { Logits, Scores, Gold };

}  // namespace weft
