#include <weft/core/check.h>
#include <weft/core/gold.h>
#include <weft/core/log.h>
#include <weft/core/rounding.h>
#include <weft/nn/data/batching.h>
#include <weft/nn/language/text_batches.h>

#include <algorithm>
#include <utility>

namespace weft {

TextBatches::TextBatches(TokenStream stream, const TextBatchOptions& options, Order order)
    : stream_(std::move(stream)), options_(options), order_(order) {
  WEFT_CHECK(options.rows > 0 && options.context > 0,
             "a batch needs at least 1 row and a context of 1, not {} and {}", options.rows,
             options.context);
  WEFT_CHECK(options.stride >= 0 && options.stride <= options.context,
             "the stride must be from 1 to the window of {}, not {}", options.context,
             options.stride);
  WEFT_CHECK(stream_.gold_tokens() > 0 && !stream_.is_gold(0),
             "{} has no token to predict, or none to predict the first from", stream_.name);
  options_.context = std::min(options.context, stream_.size() - 1);
  options_.stride = std::min(options.stride > 0 ? options.stride : INT64_MAX, options_.context);
}

TextBatches TextBatches::shuffled(TokenStream stream, const TextBatchOptions& options) {
  TextBatches batches(std::move(stream), options, Order::Shuffled);
  if (!batches.stream().examples.empty())
    batches.cover_examples(ceil_div(batches.options_.context, 2));
  batches.shuffle(0);
  batches.options_.rows = std::min(options.rows, std::ssize(batches.windows_));
  return batches;
}

TextBatches TextBatches::contiguous(TokenStream stream, const TextBatchOptions& options) {
  TextBatches batches(std::move(stream), options, Order::Contiguous);
  const int64_t last = batches.stream().size() - 1;
  const int64_t length = ceil_div(last, std::min(options.rows, last));
  batches.options_.rows = ceil_div(last, length);
  const int64_t context = batches.options_.context = std::min(options.context, length);
  for (int64_t step = 0; step < length; step += context) {
    for (int64_t part = 0; part < last; part += length) {
      const int64_t start = std::min(part + step, last);
      const int64_t stop = std::min({start + context, part + length, last});
      batches.windows_.push_back({start, start + 1, stop + 1});
    }
  }
  return batches;
}

TextBatches TextBatches::covering(TokenStream stream, const TextBatchOptions& options) {
  TextBatches batches(std::move(stream), options, Order::Covering);
  if (batches.stream().examples.empty()) {
    batches.cover(0, batches.stream().size(), batches.options_.stride);
  } else {
    batches.cover_examples(options.stride > 0 ? batches.options_.stride
                                              : ceil_div(batches.options_.context, 2));
  }
  return batches;
}

void TextBatches::cover(int64_t start, int64_t end, int64_t stride) {
  const int64_t span = options_.context + 1;
  int64_t next = start + 1;
  while (next < end && !stream_.is_gold(next)) ++next;
  while (next < end) {
    const int64_t stop = std::min(std::max(start + span, next + stride), end);
    windows_.push_back({std::max(start, stop - span), next, stop});
    next = stop;
  }
}

void TextBatches::cover_examples(int64_t stride) {
  const std::span<const TokenStream::Example> examples = stream_.examples;
  int64_t long_ones = 0;
  int64_t first_line = 0;
  for (std::size_t i = 0; i < examples.size(); ++i) {
    const int64_t end = stream_.end_of(i);
    cover(examples[i].start, end, stride);
    if (end - examples[i].start > options_.context + 1 && long_ones++ == 0)
      first_line = examples[i].line;
  }
  if (long_ones == 0) return;
  log_warning(
      fmt::format("{}: {} of {} lines, the first being line {}, are longer than the context of {} "
                  "tokens, so their ends are predicted without their beginnings",
                  stream_.name, long_ones, examples.size(), first_line, options_.context));
}

std::size_t TextBatches::size() const { return ceil_div(std::ssize(windows_), options_.rows); }

void TextBatches::shuffle(int64_t epoch) {
  if (order_ != Order::Shuffled) return;
  std::mt19937_64 random = epoch_generator(options_.seed, epoch);
  if (stream_.examples.empty()) {
    // One window more than would tile the text, with those at its ends pushed back inside it.
    const int64_t context = options_.context;
    const int64_t last_start = stream_.size() - 1 - context;
    const int64_t count = last_start == 0 ? 1 : ceil_div(last_start, context) + 2;
    const auto shift = static_cast<int64_t>(random() % context);
    windows_.clear();
    for (int64_t i = 0; i < count; ++i) {
      const int64_t start = std::clamp<int64_t>(i * context - shift, 0, last_start);
      windows_.push_back({start, start + 1, start + context + 1});
    }
  } else {
    std::ranges::sort(windows_, {}, &Window::first_gold);  // forgets the epochs before
  }
  std::ranges::shuffle(windows_, random);
}

TextBatch TextBatches::operator[](std::size_t index) const {
  WEFT_CHECK(index < size(), "batch {} is out of range for {} batches", index, size());
  const std::size_t first = index * options_.rows;
  // A last batch of a few windows would make a noisy step, so it takes some of the first again.
  const int64_t rows =
      order_ == Order::Shuffled
          ? options_.rows
          : std::min(options_.rows, std::ssize(std::span(windows_).subspan(first)));
  std::vector<Window> members;
  int64_t longest = 1;
  for (std::size_t i = first; i < first + rows; ++i) {
    const Window& window = members.emplace_back(windows_[i % windows_.size()]);
    longest = std::max(longest, window.end - window.start - 1);
  }
  const int64_t width = order_ == Order::Contiguous
                            ? options_.context
                            : std::min(bucket_of(longest), options_.context);

  Ids ids(rows * width, stream_.id(0));
  Ids gold(rows * width, default_ignore_index);
  int64_t tokens = 0;
  for (int64_t row = 0; const auto& [start, first_gold, end] : members) {
    for (int64_t next = start + 1, place = row++ * width; next < end; ++next, ++place) {
      ids[place] = stream_.id(next - 1);
      if (next < first_gold || !stream_.is_gold(next)) continue;
      gold[place] = stream_.id(next);
      ++tokens;
    }
  }
  return {from_values(ids, {rows, width}, options_.device),
          from_values(gold, {rows, width}, options_.device), tokens,
          order_ == Order::Contiguous && index > 0};
}

}  // namespace weft
