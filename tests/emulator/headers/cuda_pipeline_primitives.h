// Stands in for CUDA's header of this name. A copy is made only when it is waited for.
#pragma once

#include <cstddef>

// NOLINTBEGIN(bugprone-reserved-identifier)
void __pipeline_memcpy_async(void* to, const void* from, std::size_t size);
inline void __pipeline_commit() {}
void __pipeline_wait_prior(std::size_t groups_left);
// NOLINTEND(bugprone-reserved-identifier)
