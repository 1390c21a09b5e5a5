#pragma once

#include <weft/core/tensor.h>

#include <memory>
#include <vector>

namespace weft {

/// What is attended to: both are [batch, heads, positions, depth], or undefined while empty.
struct KeysValues {
  Tensor keys{}, values{};

  /// The rows of the batch that `rows` names.
  KeysValues selected(const Tensor& rows) const;
};

/// One attention layer's keys and values so far. Under NoGrad it grows in place, so a step costs
/// only its own positions. A copy goes on from the same past without disturbing the original.
class KeyValueCache {
 public:
  /// Adds positions, and returns them all.
  const KeysValues& append(const KeysValues& more);
  /// Makes row i what row `rows[i]` was, as beam search needs.
  void reorder(const Tensor& rows);
  /// Forgets the positions from `length` on.
  void truncate(int64_t length);

  const KeysValues& contents() const { return contents_; }
  int64_t length() const { return contents_.keys.defined() ? contents_.keys.size(2) : 0; }

 private:
  struct Room;

  void move_to(const KeysValues& whole, int64_t length);

  KeysValues contents_;
  std::shared_ptr<Room> room_;
};

/// The caches of a stack of layers, made as they are asked for.
struct DecoderPast {
  std::vector<KeyValueCache> layers{};

  KeyValueCache& layer(std::size_t index) {
    if (index >= layers.size()) layers.resize(index + 1);
    return layers[index];
  }
  int64_t length() const { return layers.empty() ? 0 : layers.back().length(); }
};

}  // namespace weft
