#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace weft {

struct StringHash : std::hash<std::string_view> {
  using is_transparent = void;
};

/// Its `find` takes a view, and so copies nothing.
template <class Value>
using StringMap = std::unordered_map<std::string, Value, StringHash, std::equal_to<>>;

}  // namespace weft
