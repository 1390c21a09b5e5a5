#pragma once

#include <weft/nn/models/gpt.h>
#include <weft/nn/models/llama.h>
#include <weft/nn/models/lstm.h>
#include <weft/nn/models/ngram.h>

#include <optional>
#include <variant>

namespace weft {

using LanguageConfig = std::variant<GptConfig, LlamaConfig, NGramConfig, LstmModelConfig>;

int64_t vocab_of(const LanguageConfig& config);
double& dropout_in(LanguageConfig& config);
/// The most positions in a sequence, for a model that has a limit.
std::optional<int64_t> context_of(const LanguageConfig& config);
/// Throws for sizes that do not fit together, or are beyond all real use.
void check_sizes(const LanguageConfig& config);

/// Whichever of the language models a config asks for.
class LanguageNetwork {
 public:
  /// What a model keeps of the tokens so far. Each uses one member.
  struct State : DecoderPast, NGram::State, RecurrentState {};

  LanguageNetwork(const Scope& s, const LanguageConfig& config);

  /// The hidden states of ids [batch, positions]. If there is a state, they continue it, and are
  /// added to it.
  Tensor operator()(const Tensor& ids, State* state = nullptr) const;
  const OutputLayer& output() const;

  LanguageConfig config() const;
  Device device() const { return output().weight.device(); }

 private:
  std::variant<Gpt, Llama, NGram, LstmModel> model_;
};

}  // namespace weft
