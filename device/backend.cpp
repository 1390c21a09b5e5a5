#include <weft/device/backend.h>
#include <weft/device/cpu/backend.h>
#include <weft/device/cuda/backend.h>

#include <utility>

namespace weft {
namespace {

/// Converts to any kernel, as one that does nothing.
template <std::size_t>
struct Idle {
  template <class Result, class... Args>
  using Pointer = Result (*)(Args...);

  template <class Result, class... Args>
  operator Pointer<Result, Args...>() const {
    return [](Args...) { return Result(); };
  }
};

template <class Table, std::size_t... Entry>
Table idle_table(std::index_sequence<Entry...>) {
  return {Idle<Entry>()...};
}

Backend meta_backend() {
#define WEFT_IDLE(family, Table) \
  idle_table<Table>(std::make_index_sequence<sizeof(Table) / sizeof(void*)>()),
  Backend tables{WEFT_KERNEL_FAMILIES(WEFT_IDLE)};
#undef WEFT_IDLE
  tables.loss.logit_chunks = [](int64_t classes,
                                DType dtype) {  // so that it takes the CPU's memory
    const LogitChunks chunks = cpu::backend().loss.logit_chunks(classes, dtype);
    return LogitChunks{chunks.rows, chunks.width};
  };
  tables.laid_out = {};
  return tables;
}

}  // namespace

const Backend& backend(Device device) {
  if (device == Device::cpu()) return cpu::backend();
  check_available(device);
  if (device.is_gpu()) return cuda::backend(device.index);
  static const Backend meta = meta_backend();
  return meta;
}

}  // namespace weft
