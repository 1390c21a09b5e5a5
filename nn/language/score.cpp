#include <weft/autograd/mode.h>
#include <weft/nn/io/json.h>
#include <weft/nn/language/score.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace weft {
namespace {

constexpr int64_t longest_default_window = 2048;
constexpr int64_t tokens_in_a_batch = 2048;

/// Of each gold token, batch by batch and row by row.
std::vector<float> token_losses(const LanguageNetwork& network, const TextBatches& batches) {
  const Inference inference;
  const bool may_continue = !context_of(network.config());
  LanguageNetwork::State state;
  std::vector<float> losses;
  for (std::size_t i = 0; i < batches.size(); ++i) {
    const TextBatch batch = batches[i];
    WEFT_CHECK(may_continue || !batch.continues,
               "score: a model with a limited context needs covering batches, not contiguous ones");
    if (!batch.continues) state = {};
    const Tensor hidden = network(batch.ids, may_continue ? &state : nullptr);
    const auto all = network.output()
                         .loss(hidden, batch.gold, {.reduction = Reduction::None})
                         .to_vector<float>();
    const Ids gold = batch.gold.to_vector<int64_t>();
    for (std::size_t place = 0; place < gold.size(); ++place) {
      if (gold[place] != default_ignore_index) losses.push_back(all[place]);
    }
  }
  return losses;
}

TextScore total_of(std::span<const float> losses, int64_t bytes) {
  return {-std::accumulate(losses.begin(), losses.end(), 0.0), std::ssize(losses), bytes};
}

TextScore with_windows(TextScore score, const TextBatchOptions& windows) {
  score.window = windows.context;
  score.stride = windows.stride;
  return score;
}

TextBatchOptions windows_for(const LanguageNetwork& network, const ScoreOptions& options) {
  const int64_t context = context_of(network.config()).value_or(INT64_MAX);
  WEFT_CHECK(options.window >= 0 && options.window <= context,
             "a window of {} tokens does not fit the model's context of {}", options.window,
             context);
  const int64_t window =
      options.window > 0 ? options.window : std::min(context, longest_default_window);
  WEFT_CHECK(options.stride >= 0 && options.stride <= window,
             "a stride of {} tokens does not fit the window of {}", options.stride, window);
  return {.rows = std::max<int64_t>(tokens_in_a_batch / window, 1),
          .context = window,
          .stride = options.stride > 0 ? options.stride : (window + 1) / 2,
          .device = network.device()};
}

/// A document for each line of plain text.
Corpus in_lines(const Corpus& corpus) {
  if (corpus.format != CorpusFormat::Text) return corpus;
  Corpus lines{corpus.name, corpus.format};
  for (const Corpus::Document& document : corpus.documents) {
    std::string_view rest = document.text;
    for (int64_t line = document.line; !rest.empty(); ++line) {
      const std::size_t size = std::min(rest.find('\n'), rest.size() - 1) + 1;
      lines.documents.push_back({.text = std::string(rest.substr(0, size)), .line = line});
      rest.remove_prefix(size);
    }
  }
  return lines;
}

}  // namespace

double TextScore::loss() const { return -log_probability / static_cast<double>(tokens); }
double TextScore::perplexity() const { return std::exp(loss()); }
double TextScore::bits_per_byte() const {
  return -log_probability / std::numbers::ln2 / static_cast<double>(bytes);
}

std::string to_string(const TextScore& score) {
  nlohmann::ordered_json json;  // which writes null for what is not finite
  if (score.line > 0) json["line"] = score.line;
  json["perplexity"] = score.perplexity();
  json["bits_per_byte"] = score.bits_per_byte();
  json["loss"] = score.loss();
  json["log_probability"] = score.log_probability;
  json["tokens"] = score.tokens;
  json["bytes"] = score.bytes;
  json["window"] = score.window;
  json["stride"] = score.stride;
  return json.dump();
}

TextScore score(const LanguageNetwork& network, const TextBatches& batches) {
  return total_of(token_losses(network, batches), batches.stream().bytes);
}

TextScore score(const LanguageModel& model, const Corpus& corpus, const ScoreOptions& options) {
  const LanguageNetwork& network = model.network;
  const TextBatchOptions windows = windows_for(network, options);
  TokenStream stream = corpus.encode(model.tokenizer);
  if (!context_of(network.config()) && stream.examples.empty() && options.window == 0 &&
      options.stride == 0)
    return score(network, TextBatches::contiguous(std::move(stream), windows));
  return with_windows(score(network, TextBatches::covering(std::move(stream), windows)), windows);
}

std::vector<TextScore> score_lines(const LanguageModel& model, const Corpus& corpus,
                                   const ScoreOptions& options) {
  TextBatchOptions windows = windows_for(model.network, options);
  const Corpus lines = in_lines(corpus);
  const TokenStream stream = lines.encode(model.tokenizer, true);
  const auto end_of = [&](std::size_t i) {
    return i + 1 < stream.examples.size() ? stream.examples[i + 1].start : std::ssize(stream.ids);
  };
  int64_t longest = 1;
  for (std::size_t i = 0; i < stream.examples.size(); ++i)
    longest = std::max(longest, end_of(i) - stream.examples[i].start);
  windows.rows = std::max(windows.rows, tokens_in_a_batch / longest);

  const std::vector<float> losses =
      token_losses(model.network, TextBatches::covering(stream, windows));
  std::span<const float> rest = losses;
  std::vector<TextScore> scores;
  for (std::size_t i = 0; i < stream.examples.size(); ++i) {
    const auto is_gold = stream.is_gold.begin();
    const auto tokens = std::count(is_gold + stream.examples[i].start, is_gold + end_of(i), true);
    scores.push_back(
        with_windows(total_of(rest.first(tokens), std::ssize(lines.documents[i].text)), windows));
    scores.back().line = stream.examples[i].line;
    rest = rest.subspan(tokens);
  }
  return scores;
}

}  // namespace weft
