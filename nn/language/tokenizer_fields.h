// Reading the fields of a Hugging Face tokenizer's files. Not for users.
#pragma once

#include <weft/nn/io/json.h>

#include <string_view>
#include <vector>

namespace weft {

/// Refuses a file in which `key` is neither missing, null nor `usual`.
inline void require_usual(const Json& object, std::string_view owner, std::string_view key,
                          const Json& usual = {}) {
  const Json& value = member(object, key);
  WEFT_CHECK(value.is_null() || value == usual, "{} with {} {} is not supported", owner, key,
             shown(value));
}

/// `absent` if `key` is missing or null.
inline bool flag_in(const Json& object, std::string_view key, bool absent) {
  const Json& value = member(object, key);
  WEFT_CHECK(value.is_null() || value.is_boolean(), "{} must be true or false, not {}", key,
             shown(value));
  return value.is_null() ? absent : value.get<bool>();
}

inline const Json& list_in(const Json& object, std::string_view key) {
  const Json& value = member(object, key);
  WEFT_CHECK(value.is_array(), "{} must be a list, not {}", key, shown(value));
  return value;
}

/// The members of a Sequence under `key`, or else the one step; none for null.
inline std::vector<const Json*> steps_of(const Json& description, std::string_view key) {
  if (description.is_null()) return {};
  if (member(description, "type") != "Sequence") return {&description};
  std::vector<const Json*> steps;
  for (const Json& step : list_in(description, key)) steps.push_back(&step);
  return steps;
}

}  // namespace weft
