#pragma once

#include <weft/nn/search/decoder.h>
#include <weft/nn/translation/model.h>

namespace weft {

/// One model, or several with one vocabulary and device, whose probabilities are averaged.
class TranslationEnsemble {
 public:
  TranslationEnsemble(const TranslationModel& model) : TranslationEnsemble(std::vector{model}) {}
  TranslationEnsemble(std::vector<TranslationModel> models);

  const Vocabulary& vocabulary() const { return models_->front().vocabulary; }
  Device device() const { return models_->front().device(); }
  /// The most that all of them take.
  int64_t max_positions() const;
  Ensemble<Transformer> decoder() const;

 private:
  std::shared_ptr<const std::vector<TranslationModel>> models_;
};

}  // namespace weft
