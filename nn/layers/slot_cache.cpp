#include <weft/core/check.h>
#include <weft/nn/layers/slot_cache.h>
#include <weft/ops/in_place.h>
#include <weft/ops/index.h>
#include <weft/ops/slots.h>
#include <weft/ops/view.h>

#include <algorithm>

namespace weft {
namespace {

void store_in(Tensor& slots, const SlotTable& table, const Tensor& x) {
  if (!slots.defined() || slots.size(0) < table.slots()) {
    constexpr int64_t steps_ahead = 4;
    const int64_t room = table.slots() + std::max(table.slots() / 4, steps_ahead * x.size(0)) + 16;
    const Tensor larger = empty({room, x.size(-1)}, x.options());
    if (slots.defined()) copy_into(larger, 0, 0, slots);
    slots = larger;
  }
  fill_slots(slots, table.newest(), x);
}

}  // namespace

SlotTable::SlotTable(int64_t rows, Device device) : device_(device), rows_(rows) {}

SlotTable::SlotTable(const Tensor& lengths, int64_t positions)
    : device_(lengths.device()), rows_(lengths.numel()), positions_(positions) {
  for (const int64_t length : lengths.to_vector<int64_t>()) {
    for (int64_t i = 0; i < positions; ++i, ++slots_) table_.push_back(i < length ? slots_ : -1);
  }
}

void SlotTable::extend() {
  std::vector<std::uint8_t> is_needed(slots_ + rows_);
  for (const int64_t slot : table_) {
    WEFT_CHECK(slot >= 0, "SlotTable: rows with padding cannot be extended");
    is_needed[slot] = 1;
  }
  std::vector<int64_t> longer, newest;
  longer.reserve(table_.size() + rows_);
  auto unneeded = is_needed.begin();
  for (int64_t row = 0; row < rows_; ++row, ++unneeded) {
    unneeded = std::find(unneeded, is_needed.end(), 0);
    newest.push_back(unneeded - is_needed.begin());
    slots_ = std::max(slots_, newest.back() + 1);
    longer.insert(longer.end(), table_.begin() + row * positions_,
                  table_.begin() + (row + 1) * positions_);
    longer.push_back(newest.back());
  }
  table_ = std::move(longer);
  ++positions_;
  places_ = {};
  newest_ = from_values(newest, {rows_}, device_);
}

void SlotTable::reorder(std::span<const int64_t> parents) {
  std::vector<int64_t> chosen;
  chosen.reserve(parents.size() * positions_);
  for (const int64_t parent : parents) {
    WEFT_CHECK(parent >= 0 && parent < rows_, "SlotTable: there is no row {} among {}", parent,
               rows_);
    chosen.insert(chosen.end(), table_.begin() + parent * positions_,
                  table_.begin() + (parent + 1) * positions_);
  }
  if (std::ssize(parents) != rows_ || chosen != table_) places_ = {};
  rows_ = std::ssize(parents);
  table_ = std::move(chosen);
}

const Tensor& SlotTable::places() const {
  if (!places_.defined()) places_ = from_values(table_, {rows_, positions_}, device_);
  return places_;
}

SlotCache::SlotCache(const Tensor& keys, const Tensor& values)
    : keys_(contiguous(flatten(keys, 0, 1))), values_(contiguous(flatten(values, 0, 1))) {
  WEFT_CHECK(keys.rank() == 3 && keys.shape() == values.shape() && keys.dtype() == values.dtype(),
             "SlotCache: keys {} and values {} must both be [rows, positions, width]", keys.shape(),
             values.shape());
}

void SlotCache::store(const SlotTable& table, const Tensor& keys, const Tensor& values) {
  WEFT_CHECK(keys.shape() == values.shape() && keys.dtype() == values.dtype(),
             "SlotCache: keys {} and values {} differ", keys.shape(), values.shape());
  store_in(keys_, table, keys);
  store_in(values_, table, values);
}

Tensor SlotCache::attend(const SlotTable& table, const Tensor& queries, int64_t heads) const {
  WEFT_CHECK(table.slots() <= keys_.size(0), "SlotCache: it holds {} of the table's {} slots",
             keys_.size(0), table.slots());
  WEFT_CHECK(heads > 0 && keys_.size(1) % heads == 0,
             "SlotCache: a width of {} cannot be split into {} heads", keys_.size(1), heads);
  return attend_to_slots(queries, keys_, values_, table.places(), heads);
}

std::pair<Tensor, Tensor> SlotCache::gathered(const SlotTable& table) const {
  return {embedding(table.places(), keys_), embedding(table.places(), values_)};
}

}  // namespace weft
