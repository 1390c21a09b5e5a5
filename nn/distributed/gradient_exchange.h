#pragma once

#include <weft/nn/distributed/ranks.h>
#include <weft/nn/params/params.h>

#include <cstddef>
#include <cstdint>
#include <functional>

namespace weft {

struct ExchangeEvent {
  /// `Summed` comes from another thread, and not at all on a GPU, whose work the host only queues.
  enum class Kind : std::uint8_t { Started, Summed, BackwardEnded };

  Kind kind;
  /// Of the bucket that was started or summed.
  std::size_t bucket = 0, bytes = 0;
};

struct ExchangeOptions {
  /// Gradients travel in buckets of up to this size, and a larger one by itself. 0 for an eighth of
  /// them all, but from 1 to 32 MB.
  std::size_t bucket_bytes = 0;
  std::function<void(const ExchangeEvent&)> trace{};
};

/// Sums gradients over the ranks, while the backward pass that makes them is still running.
class GradientExchange {
 public:
  GradientExchange(Ranks ranks, Params params, ExchangeOptions options = {})
      : ranks_(std::move(ranks)), params_(std::move(params)), options_(std::move(options)) {}

  /// Runs `last_backward`, and leaves each parameter's gradient summed over the ranks, with what
  /// earlier passes had accumulated. One that has a gradient on no rank still has none. Every rank
  /// calls this once a step. `last_backward` calls `backward` once, perhaps after its forward pass,
  /// or does nothing if this rank has no batch.
  void sum_during(const std::function<void()>& last_backward);

 private:
  Ranks ranks_;
  Params params_;
  ExchangeOptions options_;
};

}  // namespace weft
