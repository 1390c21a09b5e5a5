// What the models ask of their input. Not for public headers.
#pragma once

#include <weft/core/check.h>
#include <weft/core/tensor.h>

#include <string_view>

namespace weft {

inline void check_ids(std::string_view model, const Tensor& ids) {
  WEFT_CHECK(ids.rank() == 2, "{}: ids must be [batch, positions], not {}", model, ids.shape());
}

}  // namespace weft
