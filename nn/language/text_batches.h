#pragma once

#include <weft/core/tensor.h>
#include <weft/nn/language/corpus.h>

#include <array>
#include <cstdint>
#include <vector>

namespace weft {

struct TextBatch {
  Tensor ids;      ///< [rows, positions]
  Tensor gold;     ///< the token after each, or default_ignore_index for a prompt's and for padding
  int64_t tokens;  ///< in the gold, without those ignored
  /// Whether each row goes on where that row of the batch before stopped.
  bool continues = false;

  std::array<Tensor*, 2> tensors() { return {&ids, &gold}; }
};

/// A batch has fewer rows or positions than these if the text does not fill them.
struct TextBatchOptions {
  int64_t rows = 1;
  int64_t context = 64;
  /// For `covering`: how many tokens each window after the first predicts. 0 means all of the
  /// context, or half of it within an example.
  int64_t stride = 0;
  std::uint64_t seed = 0;
  Device device = default_device();
};

/// Windows on a stream of tokens, in batches for `train`. All batches have one shape, except that
/// those of examples are only as wide as they need, rounded up to one of four sizes a doubling.
class TextBatches {
 public:
  /// Full windows in random order, cut at other places in each epoch, which sees every token.
  static TextBatches shuffled(TokenStream stream, const TextBatchOptions& options);
  /// Cuts the stream into `rows` parts and walks along them, for a model that carries its state
  /// from batch to batch. Every token is predicted once.
  static TextBatches contiguous(TokenStream stream, const TextBatchOptions& options);
  /// Windows in order that predict every token once, for validation and scoring. The last batch has
  /// only the rows that are left.
  static TextBatches covering(TokenStream stream, const TextBatchOptions& options);

  /// The same in every epoch.
  std::size_t size() const;
  TextBatch operator[](std::size_t index) const;
  /// Deals `shuffled` windows out anew, as a function of the seed and the epoch.
  void shuffle(int64_t epoch);

  const TokenStream& stream() const { return stream_; }

 private:
  enum class Order : std::uint8_t { Shuffled, Contiguous, Covering };

  /// Reads the tokens from `start`, and predicts those from `first_gold` up to, but without, `end`.
  struct Window {
    int64_t start, first_gold, end;
  };

  TextBatches(TokenStream stream, const TextBatchOptions& options, Order order);
  void cover(int64_t start, int64_t end, int64_t stride);
  void cover_examples(int64_t stride);

  TokenStream stream_;
  TextBatchOptions options_;
  Order order_;
  std::vector<Window> windows_;
};

}  // namespace weft
