#include <weft/core/check.h>
#include <weft/nn/data/byte_bpe.h>

#include <algorithm>
#include <utility>

namespace weft {
namespace {

/// Two numbers as one that sorts by the first, then by the second.
std::uint64_t paired(std::int32_t high, std::int32_t low) {
  return static_cast<std::uint64_t>(high) << 32 | static_cast<std::uint32_t>(low);
}

/// A piece of the word, in a list that merges shorten.
struct LinkedSymbol {
  std::int32_t id, previous, next;
};

}  // namespace

ByteBpe::ByteBpe(StringMap<std::int32_t> pieces, std::span<const Merge> merges, bool whole_words) {
  for (std::size_t byte = 0; byte < byte_ids_.size(); ++byte) {
    const auto found = pieces.find(std::string(1, static_cast<char>(byte)));
    byte_ids_[byte] = found != pieces.end() ? found->second : none;
  }
  rules_.reserve(merges.size());
  std::int32_t rank = 0;
  for (const auto& [left, right, joined] : merges) rules_[paired(left, right)] = {rank++, joined};

  std::vector<std::int32_t> ids;
  std::erase_if(pieces, [&](const auto& piece) {
    ids.clear();
    return !whole_words && !(merge(piece.first, ids) && ids.size() == 1 && ids[0] == piece.second);
  });
  whole_words_ = std::move(pieces);
}

const ByteBpe::Rule* ByteBpe::rule_for(std::int32_t left, std::int32_t right) const {
  const auto found = rules_.find(paired(left, right));
  return found != rules_.end() ? &found->second : nullptr;
}

bool ByteBpe::encode(std::string_view word, std::vector<std::int32_t>& ids) const {
  const auto found = whole_words_.find(word);
  if (found == whole_words_.end()) return merge(word, ids);
  ids.push_back(found->second);
  return true;
}

bool ByteBpe::merge(std::string_view word, std::vector<std::int32_t>& ids) const {
  WEFT_CHECK(word.size() < INT32_MAX, "a word of {} bytes is over the limit of 2 GiB", word.size());
  std::vector<LinkedSymbol> symbols;
  symbols.reserve(word.size());
  std::int32_t count = 0;
  for (const unsigned char byte : word) {
    if (!has_piece(byte)) continue;
    symbols.push_back({byte_ids_[byte], count - 1, count + 1});
    ++count;
  }
  const auto rule_at = [&](std::int32_t place) -> const Rule* {
    if (place < 0 || symbols[place].id == none || symbols[place].next == count) return nullptr;
    return rule_for(symbols[place].id, symbols[symbols[place].next].id);
  };

  std::vector<std::uint64_t> candidates;  // a heap of ranks and places; some go stale
  candidates.reserve(2 * symbols.size());
  const auto consider = [&](std::int32_t place) {
    const Rule* rule = rule_at(place);
    if (rule == nullptr) return;
    candidates.push_back(paired(rule->rank, place));
    std::ranges::push_heap(candidates, std::greater());
  };
  for (std::int32_t place = 0; place < count; ++place) consider(place);
  while (!candidates.empty()) {
    const std::uint64_t best = candidates.front();
    std::ranges::pop_heap(candidates, std::greater());
    candidates.pop_back();
    const auto place = static_cast<std::int32_t>(best);
    const Rule* rule = rule_at(place);
    if (rule == nullptr || paired(rule->rank, place) != best) continue;

    LinkedSymbol& left = symbols[place];
    LinkedSymbol& right = symbols[left.next];
    left = {rule->joined, left.previous, right.next};
    right.id = none;
    if (left.next != count) symbols[left.next].previous = place;
    consider(left.previous);
    consider(place);
  }
  for (std::int32_t place = 0; place < count; place = symbols[place].next)
    ids.push_back(symbols[place].id);
  return symbols.size() == word.size();
}

}  // namespace weft
