#include <weft/core/check.h>
#include <weft/nn/translation/ensemble.h>

#include <algorithm>

namespace weft {

TranslationEnsemble::TranslationEnsemble(std::vector<TranslationModel> models)
    : models_(std::make_shared<const std::vector<TranslationModel>>(std::move(models))) {
  WEFT_CHECK(!models_->empty(), "an ensemble needs at least one model");
  for (std::size_t i = 1; i < models_->size(); ++i) {
    const TranslationModel& model = (*models_)[i];
    WEFT_CHECK(model.vocabulary.serialized() == vocabulary().serialized(),
               "model {} of the ensemble has another vocabulary than the first; train them with "
               "one --vocab",
               i + 1);
    WEFT_CHECK(model.device() == device(), "an ensemble's models are on {} and on {}", device(),
               model.device());
  }
}

int64_t TranslationEnsemble::max_positions() const {
  int64_t most = INT64_MAX;
  for (const TranslationModel& model : *models_)
    most = std::min(most, model.transformer.config.max_positions);
  return most;
}

Ensemble<Transformer> TranslationEnsemble::decoder() const {
  Ensemble<Transformer> all;
  for (const TranslationModel& model : *models_) all.members.push_back(&model.transformer);
  return all;
}

}  // namespace weft
