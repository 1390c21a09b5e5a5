#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>

/// If the program defines this, it hears when a range of a pool's chunk starts or stops belonging
/// to a tensor, and on which stream. To a checker the whole chunk would otherwise be in bounds.
extern "C" [[gnu::weak]] void weft_mark_device_memory(void* start, std::size_t size, bool in_use,
                                                      cudaStream_t stream);
