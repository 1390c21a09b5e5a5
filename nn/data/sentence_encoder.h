#pragma once

#include <weft/nn/data/string_map.h>
#include <weft/nn/data/vocabulary.h>

namespace weft {

/// Gives the ids that Vocabulary::encode does, but faster, as it remembers those of words. Each
/// thread needs its own. Not for users.
class SentenceEncoder {
 public:
  explicit SentenceEncoder(const Vocabulary& vocabulary);

  std::vector<std::int32_t> operator()(std::string_view sentence);
  /// Those of Vocabulary::encode_target.
  std::vector<std::int32_t> target(std::string_view sentence);

 private:
  Vocabulary vocabulary_;
  bool words_stand_alone_;
  StringMap<Ids> known_;
};

}  // namespace weft
