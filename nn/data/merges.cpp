#include <weft/nn/data/merges.h>
#include <weft/nn/data/utf8.h>

#include <algorithm>
#include <optional>
#include <queue>
#include <utility>

namespace weft {
namespace {

using Symbol = std::int32_t;
/// Between words; and where a character was, which is now part of the symbol before.
constexpr Symbol barrier = -1, joined = -2;
constexpr std::size_t most_characters = 16;

class Learner {
 public:
  Learner(const StringMap<std::int64_t>& words, const std::vector<std::string>& known) {
    for (const std::string& piece : known) symbol_for(piece);
    // Sorted, so that nothing depends on the order of a hash table.
    std::vector<std::pair<std::string_view, std::int64_t>> sorted(words.begin(), words.end());
    std::ranges::sort(sorted);
    cells_.push_back({barrier, 0});
    for (auto [word, count] : sorted) {
      while (!word.empty()) {
        const std::string_view character =
            word.substr(0, std::max(character_size(word[0]), std::size_t{1}));
        const auto found = symbols_.find(character);
        cells_.push_back(
            {found != symbols_.end() ? found->second : barrier, static_cast<std::int32_t>(count)});
        word.remove_prefix(character.size());
      }
      cells_.push_back({barrier, 0});
    }
    for (std::uint32_t place = 1; place + 1 < cells_.size(); ++place) add_pair(place);
  }

  const std::vector<std::string>& pieces() const { return pieces_; }

  /// False if no pair is left.
  bool merge_best() {
    for (const Key key : std::exchange(begun_, {})) queue_.emplace(pairs_[key].count, key);
    while (!queue_.empty()) {
      const auto [count, key] = queue_.top();
      queue_.pop();
      const std::int64_t now = pairs_[key].count;
      if (now > 0 && now == count) {
        merge(key);
        return true;
      }
      if (now > 0) queue_.emplace(now, key);
    }
    return false;
  }

 private:
  using Key = std::uint64_t;
  struct Cell {
    Symbol symbol;
    std::int32_t count;  ///< of its word
  };
  struct Pair {
    std::int64_t count = 0;
    /// Where it has stood, and may still.
    std::vector<std::uint32_t> places;
  };

  Symbol symbol_for(const std::string& piece) {
    const auto [entry, is_new] = symbols_.emplace(piece, pieces_.size());
    if (is_new) pieces_.push_back(piece);
    return entry->second;
  }

  std::uint32_t after(std::uint32_t place) const {
    do ++place;
    while (cells_[place].symbol == joined);
    return place;
  }

  std::uint32_t before(std::uint32_t place) const {
    do --place;
    while (cells_[place].symbol == joined);
    return place;
  }

  /// Of the pair that starts here, if it may be merged.
  std::optional<Key> key_at(std::uint32_t place) const {
    if (cells_[place].symbol < 0) return std::nullopt;
    const std::uint32_t right = after(place);
    if (cells_[right].symbol < 0 || after(right) - place > most_characters) return std::nullopt;
    return static_cast<Key>(cells_[place].symbol) << 32 | static_cast<Key>(cells_[right].symbol);
  }

  void add_pair(std::uint32_t place) {
    const std::optional<Key> key = key_at(place);
    if (!key) return;
    Pair& pair = pairs_[*key];
    if (pair.count == 0) begun_.push_back(*key);
    pair.count += cells_[place].count;
    pair.places.push_back(place);
  }

  void remove_pair(std::uint32_t place) {
    if (const std::optional<Key> key = key_at(place)) pairs_[*key].count -= cells_[place].count;
  }

  void merge(Key key) {
    const Symbol whole = symbol_for(pieces_[key >> 32] + pieces_[key & UINT32_MAX]);
    for (const std::uint32_t place : std::exchange(pairs_[key].places, {})) {
      if (key_at(place) != key) continue;
      const std::uint32_t left = before(place);
      const std::uint32_t right = after(place);
      for (const std::uint32_t each : {left, place, right}) remove_pair(each);
      cells_[place].symbol = whole;
      cells_[right].symbol = joined;
      for (const std::uint32_t each : {left, place}) add_pair(each);
    }
  }

  std::vector<std::string> pieces_;
  StringMap<Symbol> symbols_;
  /// A cell for each character of each word.
  std::vector<Cell> cells_;
  std::unordered_map<Key, Pair> pairs_;
  /// By the count that each had when it was put in. Counts fall, and are put right on the way out.
  std::priority_queue<std::pair<std::int64_t, Key>> queue_;
  /// The pairs that are not in the queue yet.
  std::vector<Key> begun_;
};

}  // namespace

std::vector<std::string> learn_merges(const StringMap<std::int64_t>& words,
                                      const std::vector<std::string>& known, std::int64_t count) {
  Learner learner(words, known);
  const std::int64_t first = std::ssize(learner.pieces());
  while (std::ssize(learner.pieces()) < first + count && learner.merge_best()) {
  }
  return {learner.pieces().begin() + first, learner.pieces().end()};
}

}  // namespace weft
