#include <weft/core/recycling.h>

#include <utility>

namespace weft::detail {
namespace {

constexpr std::size_t unit = 32, sizes = 16;
#ifdef WEFT_SANITIZE
constexpr std::size_t most_kept_bytes = 0;  // so that a use after freeing is seen
#else
constexpr std::size_t most_kept_bytes = std::size_t{16} << 20;
#endif

struct Record {
  Record* next;
};

/// A thread's free records, by size. It has no destructor, since tensors may outlive that.
struct Shelves {
  Record* first[sizes];
  std::size_t room;
  bool are_open, have_ended;
};
constinit thread_local Shelves shelves{};

void close_shelves() {
  shelves.room = 0;
  shelves.are_open = false;
  for (Record*& first : shelves.first) {
    while (first != nullptr) ::operator delete(std::exchange(first, first->next));
  }
}

struct AtThreadEnd {
  AtThreadEnd() = default;
  AtThreadEnd(const AtThreadEnd&) = delete;
  AtThreadEnd& operator=(const AtThreadEnd&) = delete;
  ~AtThreadEnd() {
    close_shelves();
    shelves.have_ended = true;
  }
};

void open_shelves() {
  thread_local const AtThreadEnd closing;
  shelves.room = most_kept_bytes;
  shelves.are_open = true;
}

std::size_t shelf_for(std::size_t size) { return (size - 1) / unit; }
std::size_t size_on(std::size_t shelf) { return (shelf + 1) * unit; }

}  // namespace

void* take_recycled(std::size_t size) {
  const std::size_t shelf = shelf_for(size);
  if (shelf >= sizes) return ::operator new(size);
  Shelves& own = shelves;
  if (Record* record = own.first[shelf]) {
    own.first[shelf] = record->next;
    own.room += size_on(shelf);
    return record;
  }
  if (!own.are_open && !own.have_ended) open_shelves();
  return ::operator new(size_on(shelf));
}

void recycle(void* record, std::size_t size) noexcept {
  const std::size_t shelf = shelf_for(size);
  Shelves& own = shelves;
  if (shelf >= sizes) return ::operator delete(record);
  if (own.room < size_on(shelf)) {
    // A graph that does not fit goes back whole. Pieces kept from it would stop malloc from joining
    // the rest, and the next graph would be scattered over memory.
    if (own.are_open) close_shelves();
    return ::operator delete(record);
  }
  own.room -= size_on(shelf);
  own.first[shelf] = new (record) Record{own.first[shelf]};
}

}  // namespace weft::detail
