#include <weft/core/fingerprint.h>
#include <weft/nn/io/folder.h>
#include <weft/nn/io/json.h>
#include <weft/nn/io/model_files.h>
#include <weft/nn/language/config_file.h>
#include <weft/nn/language/model.h>
#include <weft/nn/language/weights.h>

namespace weft {
namespace {

namespace fs = std::filesystem;

constexpr const char* tokenizer_key = "weft.tokenizer";

std::string fingerprint_of(const Tokenizer& tokenizer) {
  std::string all;
  for (const auto& [name, contents] : tokenizer.files()) all += contents;
  return fmt::format("{:016x}", fingerprint(all));
}

void check_belong_together(const Tokenizer& tokenizer, const LanguageConfig& config,
                           const fs::path& weights) {
  const std::string folder = weights.parent_path().string();
  if (weights.filename() == weights_file) {
    const Metadata metadata = SafetensorsFile(weights).metadata();
    WEFT_CHECK(!metadata.contains(tokenizer_key) ||
                   metadata.at(tokenizer_key) == fingerprint_of(tokenizer),
               "the tokenizer in {} is not the one that its weights were trained with", folder);
  }
  WEFT_CHECK(tokenizer.size() <= vocab_of(config),
             "the tokenizer in {} has {} tokens, but the model only {}", folder, tokenizer.size(),
             vocab_of(config));
}

}  // namespace

LanguageModel LanguageModel::create(const Tokenizer& tokenizer, LanguageConfig config,
                                    const ParamsOptions& options) {
  std::visit([&](auto& own) { own.vocab = tokenizer.size(); }, config);
  const Params params(options);
  return {tokenizer, params, {params.root(), config}};
}

LanguageConfig LanguageModel::config_in(const fs::path& folder) {
  WEFT_CHECK(fs::is_directory(folder),
             "there is no model folder {}; one from Hugging Face must be downloaded first",
             folder.string());
  const std::string text = read_small_file(folder / config_file);
  return naming((folder / config_file).string(), [&] { return parse_model_config(text); });
}

LanguageModel LanguageModel::open(const fs::path& folder, const ParamsOptions& options,
                                  double dropout) {
  LanguageConfig config = config_in(folder);
  dropout_in(config) = dropout;
  const fs::path weights = find_weights(folder, "AutoModelForCausalLM");
  const Tokenizer tokenizer = Tokenizer::open(folder);
  check_belong_together(tokenizer, config, weights);
  const Params params = Params::open(open_weights(weights, config), options);
  LanguageModel model{tokenizer, params, {params.root(), config}};
  params.check();
  for (const char* file : {config_file, generation_file}) {
    if (is_present(folder / file)) model.settings[file] = read_small_file(folder / file);
  }
  return model;
}

Ids LanguageModel::end_tokens() const {
  Ids tokens = {tokenizer.end_token()};
  for (const auto& [file, text] : settings) {
    naming(file, [&, &text = text] {
      const Json fields = parse_object(text);
      for (const Json& id : member(fields, "eos_token_id")) tokens.push_back(id);  // one, or a list
    });
  }
  return tokens;
}

void LanguageModel::save(const fs::path& folder) const {
  const LanguageConfig config = network.config();
  Metadata metadata;
  // People edit a Hugging Face tokenizer's files, as for a chat template.
  if (tokenizer.kind() != TokenizerKind::HuggingFace)
    metadata[tokenizer_key] = fingerprint_of(tokenizer);
  // The weights go first, so that a disk too full for them leaves the old model whole.
  save_weights(folder / weights_file, params, config, metadata);
  File::replace(folder / config_file,
                model_config_text(config, tokenizer,
                                  settings.contains(config_file) ? settings.at(config_file) : ""));
  tokenizer.save(folder);
  if (settings.contains(generation_file)) {
    File::replace(folder / generation_file, settings.at(generation_file));
  } else {
    remove_file(folder / generation_file);
  }
}

std::vector<std::string_view> LanguageModel::file_names() {
  std::vector<std::string_view> names = {weights_file, weights_index_file, config_file,
                                         generation_file};
  std::ranges::copy(Tokenizer::file_names(), std::back_inserter(names));
  return names;
}

}  // namespace weft
