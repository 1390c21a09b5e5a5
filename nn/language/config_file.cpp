#include <weft/nn/io/config_keys.h>
#include <weft/nn/language/config_file.h>

#include <algorithm>
#include <array>

namespace weft {
namespace {

constexpr const char* format_key = "weft_format";
constexpr int config_version = 1;

void describe_keys(const auto& keys, WaveStretch& stretch) {
  keys.required("factor", stretch.factor);
  keys.required("low_freq_factor", stretch.low_turns);
  keys.required("high_freq_factor", stretch.high_turns);
  keys.required("original_max_position_embeddings", stretch.first_context);
}

/// Newer files have the base in here, and older ones beside it.
void describe_rotation(const ConfigReader& keys, const char* key, LlamaConfig& config) {
  const Json& settings = member(keys.json, key);
  if (settings.is_null()) return;
  if (!settings.is_object()) refuse_key(key, settings);
  naming(key, [&] {
    const ConfigReader inner{settings};
    const bool stretches = member(settings, "rope_type") == "llama3";
    if (stretches) describe_keys(inner, config.rotary_stretch);
    for (const char* name : {"rope_type", "type"})
      inner.fixed(name, stretches ? "llama3" : "default");
    inner.fixed("partial_rotary_factor", 1);
    inner.optional("rope_theta", config.rotary_base);
  });
}

void describe_rotation(const ConfigWriter& keys, const char* key, LlamaConfig& config) {
  if (config.rotary_stretch.factor == 1) return;
  keys.json[key] = {{"rope_type", "llama3"}, {"rope_theta", config.rotary_base}};
  describe_keys(ConfigWriter{keys.json[key]}, config.rotary_stretch);
}

// Each model's keys, for a ConfigReader or a ConfigWriter.

void describe_keys(const auto& keys, GptConfig& config) {
  keys.architecture("GPT2LMHeadModel");
  keys.required("vocab_size", config.vocab);
  keys.required("n_positions", config.context);
  keys.required("n_embd", config.width);
  keys.required("n_layer", config.layers);
  keys.required("n_head", config.heads);
  keys.optional("n_inner", config.feed_forward);
  keys.optional("activation_function", config.activation);
  keys.optional("layer_norm_epsilon", config.epsilon);
  keys.optional("tie_word_embeddings", config.tied);
  keys.optional("bias", config.bias);
  keys.fixed("num_attention_heads", config.heads);  // would override n_head
  keys.fixed("scale_attn_weights", true);
  keys.fixed("scale_attn_by_inverse_layer_idx", false);
}

void describe_keys(const auto& keys, LlamaConfig& config) {
  keys.architecture("LlamaForCausalLM");
  keys.required("vocab_size", config.vocab);
  keys.required("max_position_embeddings", config.context);
  keys.required("hidden_size", config.width);
  keys.required("num_hidden_layers", config.layers);
  keys.required("num_attention_heads", config.heads);
  keys.required("intermediate_size", config.feed_forward);
  keys.optional("num_key_value_heads", config.key_value_heads, config.heads);
  keys.optional("head_dim", config.depth);
  keys.optional("hidden_act", config.activation);
  keys.optional("rms_norm_eps", config.epsilon);
  keys.optional("rope_theta", config.rotary_base);
  describe_rotation(keys, "rope_parameters", config);
  describe_rotation(keys, "rope_scaling", config);
  keys.optional("attention_bias", config.attention_bias);
  keys.optional("mlp_bias", config.feed_forward_bias);
  keys.optional("tie_word_embeddings", config.tied, false);
  keys.fixed("rope_interleaved", false);
  keys.fixed("partial_rotary_factor", 1);
}

void describe_keys(const auto& keys, NGramConfig& config) {
  keys.required("vocab_size", config.vocab);
  keys.required("history", config.history);
  keys.required("hidden_size", config.width);
  keys.required("intermediate_size", config.feed_forward);
}

void describe_keys(const auto& keys, LstmModelConfig& config) {
  keys.required("vocab_size", config.vocab);
  keys.required("hidden_size", config.width);
  keys.required("num_hidden_layers", config.layers);
}

/// In the order of LanguageConfig's alternatives.
constexpr std::pair<const char*, LanguageConfig> model_types[] = {{"gpt2", GptConfig{}},
                                                                  {"llama", LlamaConfig{}},
                                                                  {"weft_ngram", NGramConfig{}},
                                                                  {"weft_lstm", LstmModelConfig{}}};

Json parse_shallow(std::string_view text) {
  constexpr int most = 1000;  // writing it out again recurses
  WEFT_CHECK(std::ranges::count_if(text, [](char c) { return c == '[' || c == '{'; }) <= most,
             "it has more than {} lists and objects", most);
  return parse_object(text);
}

}  // namespace

LanguageConfig parse_model_config(std::string_view text) {
  const Json json = parse_shallow(text);
  const Json& format = member(json, format_key);
  WEFT_CHECK(format.is_null() || format == config_version,
             "it has {} {}, but this release of Weft reads format {}", format_key, shown(format),
             config_version);
  const Json& type = member(json, "model_type");
  const auto* found =
      std::ranges::find_if(model_types, [&](const auto& known) { return type == known.first; });
  WEFT_CHECK(found != std::end(model_types),
             "model_type is {}, which is not supported; Weft reads gpt2, llama and its own",
             shown(type));

  const ConfigReader keys{json};
  for (const char* key : {"quantization_config", "auto_map", "sliding_window"})
    keys.fixed(key, nullptr);
  keys.fixed("pruned_heads", Json::object());
  keys.fixed("add_cross_attention", false);
  keys.fixed("is_encoder_decoder", false);
  keys.fixed("is_causal", true);
  LanguageConfig config = found->second;
  std::visit([&](auto& own) { describe_keys(keys, own); }, config);
  check_sizes(config);
  return config;
}

std::string model_config_text(LanguageConfig config, const Tokenizer& tokenizer,
                              std::string_view original) {
  Json json;
  if (original.empty()) {
    json = {{"model_type", model_types[config.index()].first},
            {"bos_token_id", tokenizer.begin_token()},
            {"eos_token_id", tokenizer.end_token()}};
    std::visit([&](auto& own) { describe_keys(ConfigWriter{json}, own); }, config);
  } else {
    json = parse_shallow(original);
  }
  json[format_key] = config_version;
  for (const char* key : {"dtype", "torch_dtype"}) {
    if (json.contains(key)) json[key] = "float32";
  }
  return json.dump(2) + '\n';
}

}  // namespace weft
