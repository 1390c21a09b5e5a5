#include <weft/core/check.h>
#include <weft/nn/data/encoded_pairs.h>
#include <weft/nn/data/token_store.h>

namespace weft {
namespace {

constexpr int64_t source_limit = int64_t{1} << 21;

std::vector<std::int32_t> narrowed(const Ids& ids) { return {ids.begin(), ids.end()}; }

}  // namespace

EncodedPairs::EncodedPairs(const std::vector<IdPair>& pairs)
    : EncodedPairs(TokenStore::in_memory([&](TokenWriter& writer) {
        for (const IdPair& pair : pairs)
          write(narrowed(pair.source), narrowed(pair.target), writer);
      })) {}

EncodedPairs::EncodedPairs(const TokenStore& store) : ids_(store.tokens), index_(store.index) {}

void EncodedPairs::write(Sentence source, Sentence target, TokenWriter& writer) {
  WEFT_CHECK(std::ssize(source) < source_limit, "a source has {} ids, but must have fewer than {}",
             source.size(), source_limit);
  writer.index.push_back(writer.size() * source_limit + std::ssize(source));
  writer.append(source);
  writer.append(target);
}

std::size_t EncodedPairs::start(std::size_t pair) const {
  return pair < size() ? index_[pair] / source_limit : ids_.size();
}

EncodedPairs::Sentence EncodedPairs::source(std::size_t pair) const {
  return ids_.subspan(start(pair), index_[pair] % source_limit);
}

EncodedPairs::Sentence EncodedPairs::target(std::size_t pair) const {
  return ids_.first(start(pair + 1)).subspan(start(pair) + source(pair).size());
}

IdPair EncodedPairs::operator[](std::size_t pair) const {
  WEFT_CHECK(pair < size(), "pair {} is out of range for {} pairs", pair, size());
  const auto widened = [](Sentence ids) { return Ids(ids.begin(), ids.end()); };
  return {widened(source(pair)), widened(target(pair))};
}

}  // namespace weft
