#include <weft/autograd/mode.h>
#include <weft/nn/io/json.h>
#include <weft/nn/language/score.h>
#include <weft/ops/join.h>
#include <weft/ops/view.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace weft {
namespace {

constexpr int64_t longest_default_window = 2048;
constexpr int64_t tokens_in_a_batch = 2048;

using Losses = std::vector<float>;

/// For each row, those of its gold tokens.
std::vector<Losses> losses_of(const LanguageNetwork& network, const Tensor& ids, const Tensor& gold,
                              LanguageNetwork::State* state = nullptr) {
  const Inference inference;
  const Device device = network.device();
  const Losses all =
      network.output()
          .loss(network(to(ids, device), state), to(gold, device), {.reduction = Reduction::None})
          .to_vector<float>();
  const Ids labels = gold.to_vector<int64_t>();
  std::vector<Losses> rows(gold.size(0));
  for (std::size_t place = 0; place < labels.size(); ++place) {
    if (labels[place] != default_ignore_index) rows[place / gold.size(1)].push_back(all[place]);
  }
  return rows;
}

/// Of each gold token, in order. Windows of one width share a batch, so that little is padding.
Losses losses_in_windows(const LanguageNetwork& network, TokenStream stream,
                         const TextBatchOptions& options) {
  struct Group {
    std::vector<std::size_t> windows;
    Tensors ids, gold;
  };
  const TextBatches windows = TextBatches::covering(std::move(stream), options);
  std::vector<Losses> by_window(windows.size());
  const auto run = [&](const Group& group) {
    std::vector<Losses> rows = losses_of(network, concat(group.ids), concat(group.gold));
    for (std::size_t i = 0; i < rows.size(); ++i) by_window[group.windows[i]] = std::move(rows[i]);
  };
  std::map<int64_t, Group> by_width;
  for (std::size_t i = 0; i < windows.size(); ++i) {
    const TextBatch window = windows[i];
    const int64_t width = window.ids.size(1);
    Group& group = by_width[width];
    group.windows.push_back(i);
    group.ids.push_back(window.ids);
    group.gold.push_back(window.gold);
    if (std::ssize(group.ids) * width >= tokens_in_a_batch) run(by_width.extract(width).mapped());
  }
  for (const auto& [width, group] : by_width) run(group);
  Losses losses;
  for (const Losses& window : by_window) losses.append_range(window);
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
  return {.context = window,
          .stride = options.stride != 0 ? options.stride : (window + 1) / 2,
          .device = Device::cpu()};
}

/// A document for each line of plain text.
Corpus in_lines(const Corpus& corpus) {
  if (corpus.format != CorpusFormat::Text) return corpus;
  Corpus lines{corpus.name, corpus.format};
  for (const Document& document : corpus.documents) {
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
  for (const auto& [key, size] : {std::pair{"window", score.window}, {"stride", score.stride}})
    json[key] = size > 0 ? nlohmann::ordered_json(size) : nlohmann::ordered_json("whole");
  return json.dump();
}

TextScore score(const LanguageNetwork& network, const TextBatches& batches) {
  const bool may_continue = !context_of(network.config());
  LanguageNetwork::State state;
  TextScore total{.bytes = batches.stream().bytes};
  for (std::size_t i = 0; i < batches.size(); ++i) {
    const TextBatch batch = batches[i];
    WEFT_CHECK(may_continue || !batch.continues,
               "score: a model with a limited context needs covering batches, not contiguous ones");
    if (!batch.continues) state = {};
    for (const Losses& row :
         losses_of(network, batch.ids, batch.gold, may_continue ? &state : nullptr))
      total.log_probability += total_of(row, 0).log_probability;
    total.tokens += batch.tokens;
  }
  return total;
}

TextScore score(const LanguageModel& model, const Corpus& corpus, const ScoreOptions& options) {
  const LanguageNetwork& network = model.network;
  const TextBatchOptions windows = windows_for(network, options);
  TokenStream stream = corpus.encode(model.tokenizer);
  if (!context_of(network.config()) && stream.examples.empty() && options.window == 0 &&
      options.stride == 0)
    return score(network, TextBatches::contiguous(std::move(stream), windows));
  const int64_t bytes = stream.bytes;
  return with_windows(total_of(losses_in_windows(network, std::move(stream), windows), bytes),
                      windows);
}

std::vector<TextScore> score_lines(const LanguageModel& model, const Corpus& corpus,
                                   const ScoreOptions& options) {
  const TextBatchOptions windows = windows_for(model.network, options);
  const Corpus lines = in_lines(corpus);
  const TokenStream stream = lines.encode(model.tokenizer, true);
  const Losses losses = losses_in_windows(model.network, stream, windows);
  std::span<const float> rest = losses;
  std::vector<TextScore> scores;
  for (std::size_t i = 0; i < stream.examples.size(); ++i) {
    const int64_t tokens = stream.gold_tokens(stream.examples[i].start, stream.end_of(i));
    scores.push_back(
        with_windows(total_of(rest.first(tokens), std::ssize(lines.documents[i].text)), windows));
    scores.back().line = stream.examples[i].line;
    rest = rest.subspan(tokens);
  }
  return scores;
}

}  // namespace weft
