#include <weft/autograd/mode.h>
#include <weft/core/check.h>
#include <weft/core/log.h>
#include <weft/nn/language/generate.h>
#include <weft/ops/view.h>

#include <algorithm>

namespace weft {
namespace {

/// A growing text, of which the network has read all but the last few tokens.
class Continuation {
 public:
  Continuation(const LanguageNetwork& network, Ids prompt)
      : network_(network),
        context_(context_of(network.config()).value_or(INT64_MAX)),
        ids_(std::move(prompt)) {
    if (std::ssize(ids_) <= context_) return;
    log_warning(fmt::format("the prompt has {} tokens, of which the model can read the last {}",
                            ids_.size(), context_));
    restart_from_last(context_);
  }

  void append(int64_t id) {
    ids_.push_back(id);
    // Positions are baked into the cache, so it cannot slide. Halving refills it only now and then.
    if (std::ssize(ids_) > context_) restart_from_last((context_ + 1) / 2);
  }

  /// [vocab], for the token that comes next.
  Tensor logits() {
    const Ids unread(ids_.begin() + read_, ids_.end());
    read_ = std::ssize(ids_);
    const Tensor hidden =
        network_(from_values(unread, {1, std::ssize(unread)}, network_.device()), &state_);
    return squeeze(network_.output()(select(hidden, 1, -1)), 0);
  }

 private:
  void restart_from_last(int64_t count) {
    ids_.erase(ids_.begin(), ids_.end() - count);
    read_ = 0;
    state_ = {};
  }

  const LanguageNetwork& network_;
  int64_t context_;
  Ids ids_;
  int64_t read_ = 0;
  LanguageNetwork::State state_;
};

}  // namespace

std::string generate(const LanguageModel& model, std::string_view prompt,
                     const GenerateOptions& options,
                     const std::function<void(const std::string&)>& emit) {
  const Inference inference;
  const RandomScope random({.seed = options.seed});
  const Tokenizer& tokenizer = model.tokenizer;
  Continuation continuation(model.network, tokenizer.encode_prompt(prompt));
  StreamDecoder decoder(tokenizer, prompt);
  const Ids stops = options.stop_at_end ? model.end_tokens() : Ids();
  std::string text;
  const auto add = [&](const std::string& piece) {
    text += piece;
    if (emit && !piece.empty()) emit(piece);
  };
  for (int64_t i = 0; i < options.max_tokens; ++i) {
    // A model's vocabulary may be padded beyond its tokenizer's.
    const Tensor logits = slice(continuation.logits(), 0, 0, tokenizer.size());
    const auto id = sample(logits, options.sampling).item<int64_t>();
    if (std::ranges::contains(stops, id)) break;
    add(decoder.next(id));
    continuation.append(id);
  }
  add(decoder.finish());
  return text;
}

}  // namespace weft
