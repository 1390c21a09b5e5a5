#include <weft/nn/language/network.h>

namespace weft {
namespace {

Gpt make(const Scope& s, const GptConfig& config) { return {s, config}; }
Llama make(const Scope& s, const LlamaConfig& config) { return {s, config}; }
NGram make(const Scope& s, const NGramConfig& config) { return {s, config}; }
LstmModel make(const Scope& s, const LstmModelConfig& config) { return {s, config}; }

}  // namespace

LanguageNetwork::LanguageNetwork(const Scope& s, const LanguageConfig& config)
    : model_(std::visit([&](const auto& own) { return decltype(model_)(make(s, own)); }, config)) {}

Tensor LanguageNetwork::operator()(const Tensor& ids, State* state) const {
  return std::visit([&](const auto& model) { return model(ids, state); }, model_);
}

const OutputLayer& LanguageNetwork::output() const {
  return std::visit([](const auto& model) -> const OutputLayer& { return model.output; }, model_);
}

LanguageConfig LanguageNetwork::config() const {
  return std::visit([](const auto& model) { return LanguageConfig(model.config); }, model_);
}

std::optional<int64_t> context_of(const LanguageConfig& config) {
  const auto limit = [](const auto& own) -> std::optional<int64_t> {
    if constexpr (requires { own.context; }) return own.context;
    return std::nullopt;
  };
  return std::visit(limit, config);
}

}  // namespace weft
