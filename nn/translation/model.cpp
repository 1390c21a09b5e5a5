#include <weft/core/check.h>
#include <weft/core/fingerprint.h>
#include <weft/nn/translation/model.h>

#include <charconv>

namespace weft {
namespace {

constexpr const char* format_key = "weft.format";
constexpr const char* format_version = "1";
constexpr const char* vocabulary_key = "weft.vocabulary";

struct StoredSize {
  const char* key;
  int64_t TransformerConfig::* member;
  int64_t limit;  ///< far above real use: it only stops a damaged file from asking for everything
};

constexpr StoredSize stored_sizes[] = {
    {"weft.width", &TransformerConfig::width, 1 << 14},
    {"weft.feed_forward", &TransformerConfig::feed_forward, 1 << 17},
    {"weft.heads", &TransformerConfig::heads, 1 << 10},
    {"weft.encoder_layers", &TransformerConfig::encoder_layers, 1 << 10},
    {"weft.decoder_layers", &TransformerConfig::decoder_layers, 1 << 10},
    {"weft.max_positions", &TransformerConfig::max_positions, 1 << 16},
};

std::string fingerprint_of(const Vocabulary& vocabulary) {
  return fmt::format("{:016x}", fingerprint(vocabulary.serialized()));
}

const std::string& metadata_value(const SafetensorsFile& file, const char* key) {
  WEFT_CHECK(file.metadata().contains(key), "{} is not a Weft translation model: it has no {}",
             file.name(), key);
  return file.metadata().at(key);
}

TransformerConfig read_config(const SafetensorsFile& file) {
  WEFT_CHECK(metadata_value(file, format_key) == format_version,
             "{} has format {}, but this release of Weft reads format {}", file.name(),
             metadata_value(file, format_key), format_version);
  TransformerConfig config;
  for (const auto& [key, member, limit] : stored_sizes) {
    const std::string& text = metadata_value(file, key);
    int64_t value = 0;
    std::from_chars(text.data(), text.data() + text.size(), value);
    WEFT_CHECK(value > 0 && value <= limit, "{}: {} must be from 1 to {}, not {}", file.name(), key,
               limit, text);
    config.*member = value;
  }
  return config;
}

}  // namespace

TranslationModel TranslationModel::create(const Vocabulary& vocabulary, TransformerConfig config,
                                          const ParamsOptions& options) {
  config.vocab = vocabulary.size();
  const Params params(options);
  return {vocabulary, params, {params.root(), config}};
}

TranslationModel TranslationModel::open(const std::filesystem::path& folder, Device device,
                                        double dropout, DType dtype) {
  const SafetensorsFile file(folder / weights_file);
  TransformerConfig config = read_config(file);
  const Vocabulary vocabulary = Vocabulary::open(folder / vocabulary_file);
  WEFT_CHECK(metadata_value(file, vocabulary_key) == fingerprint_of(vocabulary),
             "{} is not the vocabulary that {} was trained with",
             (folder / vocabulary_file).string(), file.name());
  config.vocab = vocabulary.size();
  config.dropout = dropout;
  const Params params = Params::open(folder / weights_file, {.device = device, .dtype = dtype});
  TranslationModel model{vocabulary, params, {params.root(), config}};
  params.check();
  return model;
}

void TranslationModel::save(const std::filesystem::path& folder) const {
  Metadata metadata{{format_key, format_version}, {vocabulary_key, fingerprint_of(vocabulary)}};
  for (const StoredSize& size : stored_sizes) {
    metadata[size.key] = std::to_string(transformer.config.*size.member);
  }
  // The vocabulary is written first and put in place last, so that a full disk changes neither.
  File::replace(folder / vocabulary_file, [&](const File& file) {
    file.write(vocabulary.serialized());
    weft::save(params, folder / weights_file, metadata);
  });
}

}  // namespace weft
