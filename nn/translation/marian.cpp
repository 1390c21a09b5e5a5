#include <weft/nn/data/marian_vocabulary.h>
#include <weft/nn/io/config_keys.h>
#include <weft/nn/io/folder.h>
#include <weft/nn/io/model_files.h>
#include <weft/nn/translation/marian.h>
#include <weft/nn/translation/marian_weights.h>
#include <weft/nn/translation/settings.h>

namespace weft {
namespace {

namespace fs = std::filesystem;

constexpr const char* python_class = "MarianMTModel";

/// For a ConfigReader or a ConfigWriter.
void describe(const auto& keys, TransformerConfig& config) {
  keys.required("vocab_size", config.vocab);
  keys.required("d_model", config.width);
  keys.required("encoder_layers", config.encoder_layers);
  keys.required("decoder_layers", config.decoder_layers);
  keys.required("encoder_attention_heads", config.heads);
  keys.repeated("decoder_attention_heads", "encoder_attention_heads");
  keys.required("encoder_ffn_dim", config.feed_forward);
  keys.repeated("decoder_ffn_dim", "encoder_ffn_dim");
  keys.optional("max_position_embeddings", config.max_positions, int64_t{1024});
  keys.optional("activation_function", config.activation, Activation::Gelu);
  keys.optional("scale_embedding", config.scaled_embeddings, false);
  for (const char* key : {"share_encoder_decoder_embeddings", "tie_word_embeddings",
                          "static_position_embeddings", "is_encoder_decoder"})
    keys.fixed(key, true);
  for (const char* key : {"normalize_before", "normalize_embedding", "add_final_layer_norm"})
    keys.fixed(key, false);
  for (const char* key : {"quantization_config", "auto_map"}) keys.fixed(key, nullptr);
}

TransformerConfig parse_config(const Json& json) {
  const Json& type = member(json, "model_type");
  WEFT_CHECK(type == "marian",
             "model_type is {}, so this is not a Weft translation model or a Marian one",
             shown(type));
  TransformerConfig config{.post_norm = true};
  describe(ConfigReader{json}, config);
  check_settings(config);
  return config;
}

/// The keys that config.json and generation_config.json both have.
Json token_keys(const MarianVocabulary& vocabulary) {
  const int64_t pad = vocabulary.marian_ids()[token::start];
  const int64_t end = vocabulary.marian_ids()[token::end];
  return {{"pad_token_id", pad},
          {"decoder_start_token_id", pad},
          {"eos_token_id", end},
          {"forced_eos_token_id", end}};
}

void check_agree(const Json& json, const MarianVocabulary& vocabulary) {
  Json expected = token_keys(vocabulary);
  expected["vocab_size"] = vocabulary.marian_ids().size();
  for (const char* key : {"vocab_size", "decoder_start_token_id", "eos_token_id"}) {
    const Json& given = member(json, key);
    WEFT_CHECK(given == expected[key] || given == Json::array({expected[key]}),
               "{} is {}, but by vocab.json it must be {}", key, shown(given),
               shown(expected[key]));
  }
}

void check_one_vocabulary(const fs::path& path) {
  if (!is_present(path)) return;
  const Json json = read_json(path);
  naming(path.string(), [&] { ConfigReader{json}.fixed("separate_vocabs", false); });
}

Json config_json(TransformerConfig config, const MarianVocabulary& vocabulary) {
  Json json = token_keys(vocabulary);
  json["model_type"] = "marian";
  ConfigWriter{json}.architecture(python_class);
  describe(ConfigWriter{json}, config);
  return json;
}

Json generation_json(const TransformerConfig& config, const MarianVocabulary& vocabulary) {
  Json json = token_keys(vocabulary);
  json["max_length"] = config.max_positions;
  json["num_beams"] = 4;  // as OPUS-MT's have it
  for (const int64_t id : vocabulary.unwritable_ids())
    json["bad_words_ids"].push_back(Json::array({vocabulary.marian_ids()[id]}));
  return json;
}

Json tokenizer_json(const TransformerConfig& config) {
  return {{"tokenizer_class", "MarianTokenizer"},
          {"model_max_length", config.max_positions},
          {"clean_up_tokenization_spaces", false}};
}

}  // namespace

bool detail::is_marian_folder(const fs::path& folder) {
  const auto has = [&](const char* file) { return is_present(folder / file); };
  return !has(TranslationModel::vocabulary_file) &&
         (has(config_file) || std::ranges::any_of(MarianVocabulary::file_names, has));
}

TranslationModel detail::open_marian(const fs::path& folder, const ParamsOptions& options,
                                     const Dropouts& dropouts) {
  const std::string config_name = (folder / config_file).string();
  const Json json = read_json(config_name);
  TransformerConfig config = naming(config_name, [&] { return parse_config(json); }).with(dropouts);
  check_one_vocabulary(folder / tokenizer_config_file);
  const fs::path path = find_weights(folder, python_class);
  const Vocabulary vocabulary = Vocabulary::open_marian(folder);
  const auto marian = vocabulary.as_marian();
  naming(config_name, [&] { check_agree(json, *marian); });

  StoredTensors weights = open_marian_weights(path, config, marian->marian_ids());
  config.output_bias = weights.entries.contains(output_bias_name);
  const Params params = Params::open(std::move(weights), options);
  TranslationModel model{vocabulary, params, {params.root(), config}};
  params.check();
  return model;
}

void export_marian(const TranslationModel& model, const fs::path& folder) {
  const TransformerConfig& config = model.transformer.config;
  const auto vocabulary = naming("the model cannot be written as Marian", [&] {
    WEFT_CHECK(config.post_norm, "it has its norms before each block; Marian needs --norm post");
    WEFT_CHECK(config.relative_positions == 0,
               "it has relative positions; Marian needs sinusoids, --relative-positions 0");
    return model.vocabulary.as_marian();
  });
  check_is_empty(folder);

  const File lock = claim_folder(folder);
  save_marian_weights(folder / weights_file, model.params, config, vocabulary->marian_ids());
  for (std::size_t i = 0; i < MarianVocabulary::file_names.size(); ++i)
    File::replace(folder / MarianVocabulary::file_names[i], vocabulary->files()[i]);
  const auto write = [&](const char* file, const Json& json) {
    File::replace(folder / file, json.dump(2) + '\n');
  };
  write(tokenizer_config_file, tokenizer_json(config));
  write(generation_file, generation_json(config, *vocabulary));
  write(config_file, config_json(config, *vocabulary));  // last: nothing opens without it
}

}  // namespace weft
