#include <weft/autograd/mode.h>
#include <weft/core/check.h>
#include <weft/core/log.h>
#include <weft/nn/data/pattern.h>
#include <weft/nn/data/text.h>
#include <weft/nn/translation/attention_map.h>
#include <weft/nn/translation/translate.h>
#include <weft/ops/reduce.h>
#include <weft/ops/view.h>

namespace weft {
namespace {

Ids encoded(const Vocabulary& vocabulary, const std::string& text, bool is_target) {
  const char* side = is_target ? "target" : "source";
  WEFT_CHECK(Pattern::is_utf8(text), "the {} is not UTF-8", side);
  WEFT_CHECK(!is_blank(text), "the {} is blank", side);
  Ids ids = is_target ? vocabulary.encode_target(trimmed(text)) : vocabulary.encode(trimmed(text));
  WEFT_CHECK(std::ssize(ids) <= TranslationModel::max_sentence_length,
             "the {} has {} subwords, but an attention map takes at most {}", side, ids.size(),
             TranslationModel::max_sentence_length);
  return ids;
}

Ids with_end(Ids ids) {
  ids.push_back(token::end);
  return ids;
}

Ids own_translation(const TranslationModel& model, const std::string& source) {
  const Translation translation = translate(model, {source}).front();
  if (!translation.unfinished) return with_end(translation.ids);
  log_warning("the translation reached the length limit");
  return translation.ids;
}

std::string label_of(const Vocabulary& vocabulary, int64_t id) {
  if (id == token::end) return "</s>";
  if (id == token::unknown) return "<unk>";
  const std::string bytes = vocabulary.bytes_of(id);
  const auto first = static_cast<unsigned char>(bytes[0]);
  if (bytes.size() == 1 && (first < ' ' || first > '~')) return fmt::format("<0x{:02X}>", first);
  return first == ' ' ? std::string(Vocabulary::space_mark) + bytes.substr(1) : bytes;
}

std::vector<std::string> labels_of(const Vocabulary& vocabulary, const Ids& ids) {
  std::vector<std::string> labels;
  for (const int64_t id : ids) labels.push_back(label_of(vocabulary, id));
  return labels;
}

void check_among(std::string_view what, int64_t index, int64_t count) {
  WEFT_CHECK(index >= 0 && index < count, "the decoder has no {0} {1}: its {0}s are 0 to {2}", what,
             index, count - 1);
}

}  // namespace

AttentionMap attention_map(const TranslationModel& model, const std::string& source,
                           const AttentionMapOptions& options) {
  const TransformerConfig& config = model.transformer.config;
  const int64_t layer = options.layer.value_or(std::max<int64_t>(config.decoder_layers - 2, 0));
  check_among("layer", layer, config.decoder_layers);
  if (options.head) check_among("head", *options.head, config.heads);

  const Vocabulary& vocabulary = model.vocabulary;
  const Ids source_ids = encoded(vocabulary, source, false);
  const Ids chosen = options.target ? with_end(encoded(vocabulary, *options.target, true))
                                    : own_translation(model, source);
  // The decoder chooses each subword while its input is the one before.
  const IdPair pair{source_ids, {chosen.begin(), chosen.end() - 1}};
  const PairBatch batch = make_batch({&pair, 1}, model.device());

  const Inference inference;
  const Tensor layers = model.transformer.source_attention(batch.source, batch.target);
  const Tensor heads = to(to(squeeze(select(layers, 0, layer), 0), Device::cpu()), DType::F32);
  return {options.head ? select(heads, 0, *options.head) : mean(heads, 0),
          labels_of(vocabulary, chosen), labels_of(vocabulary, with_end(source_ids))};
}

}  // namespace weft
