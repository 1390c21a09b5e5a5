#include <weft/autograd/xlink.h>
#include <weft/core/check.h>
#include <weft/nn/layers/key_value_cache.h>
#include <weft/ops/in_place.h>
#include <weft/ops/index.h>
#include <weft/ops/join.h>
#include <weft/ops/view.h>

#include <atomic>

namespace weft {
namespace {

KeysValues first_positions(const KeysValues& whole, int64_t length) {
  return {slice(whole.keys, 2, 0, length), slice(whole.values, 2, 0, length)};
}

void check_continues(const Tensor& past, const Tensor& more) {
  WEFT_CHECK(more.shape().without(2) == past.shape().without(2) && more.dtype() == past.dtype() &&
                 more.device() == past.device(),
             "KeyValueCache: it holds {} {} on {}, and cannot add {} {} on {}", past.dtype(),
             past.shape(), past.device(), more.dtype(), more.shape(), more.device());
}

}  // namespace

/// Copies of a cache share this. The first to claim the next positions may write them in place.
struct KeyValueCache::Room {
  KeysValues whole;
  std::atomic<int64_t> claimed;
};

KeysValues KeysValues::selected(const Tensor& rows) const {
  return {index_select(keys, 0, rows), index_select(values, 0, rows)};
}

void KeyValueCache::move_to(const KeysValues& whole, int64_t length) {
  room_ = std::make_shared<Room>();
  room_->whole = whole;
  room_->claimed = length;
  contents_ = first_positions(whole, length);
}

const KeysValues& KeyValueCache::append(const KeysValues& more) {
  WEFT_CHECK(more.keys.rank() == 4 && more.values.rank() == 4 &&
                 more.keys.shape().without(3) == more.values.shape().without(3),
             "KeyValueCache: keys {} and values {} do not fit [batch, heads, positions, depth]",
             more.keys.shape(), more.values.shape());
  if (!contents_.keys.defined()) {
    // The caller may reuse its tensors.
    const auto kept = [](const Tensor& x) { return needs_grad(x) ? x : clone(x); };
    return contents_ = {kept(more.keys), kept(more.values)};
  }
  check_continues(contents_.keys, more.keys);
  check_continues(contents_.values, more.values);
  int64_t past = length();
  const int64_t total = past + more.keys.size(2);
  if (grad_enabled()) {  // links may have saved what is there
    room_.reset();
    return contents_ = {concat({contents_.keys, more.keys}, 2),
                        concat({contents_.values, more.values}, 2)};
  }
  const int64_t begin = past;
  if (room_ && total <= room_->whole.keys.size(2) &&
      room_->claimed.compare_exchange_strong(past, total)) {
    contents_ = first_positions(room_->whole, total);
  } else {
    const std::vector<int64_t> more_room = {0, 0, 0, total - begin + total / 4 + 3};
    move_to(
        {contiguous(pad(contents_.keys, more_room)), contiguous(pad(contents_.values, more_room))},
        total);
  }
  copy_into(room_->whole.keys, 2, begin, more.keys);
  copy_into(room_->whole.values, 2, begin, more.values);
  return contents_;
}

void KeyValueCache::reorder(const Tensor& rows) {
  if (room_) {
    move_to(room_->whole.selected(rows), length());
  } else if (contents_.keys.defined()) {
    contents_ = contents_.selected(rows);
  }
}

void KeyValueCache::truncate(int64_t length) {
  WEFT_CHECK(length >= 0 && length <= this->length(),
             "KeyValueCache: cannot keep {} of {} positions", length, this->length());
  if (contents_.keys.defined()) contents_ = first_positions(contents_, length);
}

}  // namespace weft
