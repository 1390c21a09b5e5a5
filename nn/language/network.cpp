#include <weft/core/check.h>
#include <weft/nn/language/network.h>

namespace weft {
namespace {

/// The limits only stop a damaged file, or a slip, from asking for everything.
void check_size(const char* name, int64_t size, int64_t limit, int64_t least = 1) {
  WEFT_CHECK(size >= least && size <= limit, "the {} must be from 1 to {}, not {}", name, limit,
             size);
}

void check_heads(const GptConfig& config) {
  WEFT_CHECK(config.width % config.heads == 0, "a width of {} cannot be split into {} heads",
             config.width, config.heads);
}

void check_heads(const LlamaConfig& config) {
  WEFT_CHECK(config.key_value_heads > 0 && config.heads % config.key_value_heads == 0,
             "{} heads cannot share {} key-value heads evenly", config.heads,
             config.key_value_heads);
  check_size("depth of a head", config.head_depth(), 1 << 9);
  WEFT_CHECK(config.head_depth() % 2 == 0, "rotary positions need heads of an even depth, not {}",
             config.head_depth());
  WEFT_CHECK(config.rotary_stretch.low_turns < config.rotary_stretch.high_turns,
             "the rotary scaling's low frequency factor must be below its high one");
}

template <class Config>
void check_own_sizes(const Config& config) {
  check_size("vocabulary size", config.vocab, 1 << 22);
  check_size("width", config.width, 1 << 14);
  if constexpr (requires { config.layers; }) check_size("number of layers", config.layers, 1 << 10);
  if constexpr (requires { config.history; }) check_size("history", config.history, 1 << 8);
  if constexpr (requires { config.feed_forward; }) {
    check_size("feed-forward size", config.feed_forward, 1 << 17,
               std::same_as<Config, GptConfig> ? 0 : 1);
  }
  if constexpr (requires { config.heads; }) {
    check_size("context", config.context, 1 << 18);
    check_size("number of heads", config.heads, 1 << 10);
    check_heads(config);
  }
}

Gpt make(const Scope& s, const GptConfig& config) { return {s, config}; }
Llama make(const Scope& s, const LlamaConfig& config) { return {s, config}; }
NGram make(const Scope& s, const NGramConfig& config) { return {s, config}; }
LstmModel make(const Scope& s, const LstmModelConfig& config) { return {s, config}; }

}  // namespace

LanguageNetwork::LanguageNetwork(const Scope& s, const LanguageConfig& config)
    : model_(std::visit(
          [&](const auto& own) {
            check_own_sizes(own);
            return decltype(model_)(make(s, own));
          },
          config)) {}

Tensor LanguageNetwork::operator()(const Tensor& ids, State* state) const {
  return std::visit([&](const auto& model) { return model(ids, state); }, model_);
}

const OutputLayer& LanguageNetwork::output() const {
  return std::visit([](const auto& model) -> const OutputLayer& { return model.output; }, model_);
}

LanguageConfig LanguageNetwork::config() const {
  return std::visit([](const auto& model) { return LanguageConfig(model.config); }, model_);
}

void check_sizes(const LanguageConfig& config) {
  std::visit([](const auto& own) { check_own_sizes(own); }, config);
}

int64_t vocab_of(const LanguageConfig& config) {
  return std::visit([](const auto& own) { return own.vocab; }, config);
}

double& dropout_in(LanguageConfig& config) {
  return std::visit([](auto& own) -> double& { return own.dropout; }, config);
}

std::optional<int64_t> context_of(const LanguageConfig& config) {
  const auto limit = [](const auto& own) -> std::optional<int64_t> {
    if constexpr (requires { own.context; }) return own.context;
    return std::nullopt;
  };
  return std::visit(limit, config);
}

}  // namespace weft
