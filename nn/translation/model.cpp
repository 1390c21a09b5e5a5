#include <weft/core/check.h>
#include <weft/core/fingerprint.h>
#include <weft/nn/translation/marian.h>
#include <weft/nn/translation/model.h>
#include <weft/nn/translation/settings.h>

namespace weft {
namespace {

constexpr const char* format_key = "weft.format";
constexpr const char* format_version = "1";
constexpr const char* vocabulary_key = "weft.vocabulary";

std::string fingerprint_of(const Vocabulary& vocabulary) {
  return fmt::format("{:016x}", fingerprint(vocabulary.serialized()));
}

const std::string& metadata_value(const SafetensorsFile& file, const char* key) {
  WEFT_CHECK(file.metadata().contains(key), "{} is not a Weft translation model: it has no {}",
             file.name(), key);
  return file.metadata().at(key);
}

}  // namespace

TranslationModel TranslationModel::create(const Vocabulary& vocabulary, TransformerConfig config,
                                          const ParamsOptions& options) {
  config.vocab = vocabulary.size();
  check_settings(config);
  const Params params(options);
  return {vocabulary, params, {params.root(), config}};
}

TranslationModel TranslationModel::open(const std::filesystem::path& folder,
                                        const ParamsOptions& options, const Dropouts& dropouts) {
  if (detail::is_marian_folder(folder)) return detail::open_marian(folder, options, dropouts);
  const SafetensorsFile file(folder / weights_file);
  WEFT_CHECK(metadata_value(file, format_key) == format_version,
             "{} has format {}, but this release of Weft reads format {}", file.name(),
             metadata_value(file, format_key), format_version);
  TransformerConfig config = stored_shape(file).with(dropouts);
  const Vocabulary vocabulary = Vocabulary::open(folder / vocabulary_file);
  WEFT_CHECK(metadata_value(file, vocabulary_key) == fingerprint_of(vocabulary),
             "{} is not the vocabulary that {} was trained with",
             (folder / vocabulary_file).string(), file.name());
  config.vocab = vocabulary.size();
  check_settings(config);
  const Params params = Params::open(folder / weights_file, options);
  TranslationModel model{vocabulary, params, {params.root(), config}};
  params.check();
  return model;
}

void TranslationModel::save(const std::filesystem::path& folder) const {
  Metadata metadata{{format_key, format_version}, {vocabulary_key, fingerprint_of(vocabulary)}};
  metadata.merge(shape_metadata(transformer.config));
  // The vocabulary is written first and put in place last, so that a full disk changes neither.
  File::replace(folder / vocabulary_file, [&](const File& file) {
    file.write(vocabulary.serialized());
    weft::save(params, folder / weights_file, metadata);
  });
}

}  // namespace weft
