#pragma once

#include <stdexcept>

namespace weft {

/// Every failure in Weft. The message names the op and the shapes or values at fault.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace weft
