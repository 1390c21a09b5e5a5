#include <weft/core/recycling.h>

#include <utility>

namespace weft::detail {
namespace {

constexpr std::size_t unit = 32, sizes = 16;
#ifdef WEFT_SANITIZE
constexpr std::size_t most_kept_bytes = 0;  // so that a use after freeing is seen
#else
constexpr std::size_t most_kept_bytes = std::size_t{4} << 20;
#endif

struct Record {
  Record* next;
};

/// A thread's free records, by size. It has no destructor, since tensors may outlive that.
struct Shelves {
  Record* first[sizes];
  std::size_t room;
  bool was_opened;
};
constinit thread_local Shelves shelves{};

/// Gives this thread's shelves their room, and empties them for good when it ends.
struct Opening {
  Opening() {
    shelves.room = most_kept_bytes;
    shelves.was_opened = true;
  }
  Opening(const Opening&) = delete;
  Opening& operator=(const Opening&) = delete;
  ~Opening() {
    shelves.room = 0;
    for (Record*& first : shelves.first) {
      while (first != nullptr) ::operator delete(std::exchange(first, first->next));
    }
  }
};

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
  if (!own.was_opened) thread_local const Opening opening;
  return ::operator new(size_on(shelf));
}

void recycle(void* record, std::size_t size) noexcept {
  const std::size_t shelf = shelf_for(size);
  Shelves& own = shelves;
  if (shelf >= sizes || own.room < size_on(shelf)) return ::operator delete(record);
  own.room -= size_on(shelf);
  own.first[shelf] = new (record) Record{own.first[shelf]};
}

}  // namespace weft::detail
