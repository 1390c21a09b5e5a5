// Reading JSON with clear errors. For Weft's own sources: no public header may include it.
#pragma once

#include <weft/core/check.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace weft {

/// Copying or dumping one recurses, so a value from a file is best read in place.
using Json = nlohmann::json;

/// Throws unless the text is a JSON object.
Json parse_object(std::string_view text);
Json read_json(const std::filesystem::path& path);

/// Null if there is no such key, or `object` is no object.
const Json& member(const Json& object, std::string_view key);

/// For a message: one short line, with text in quotes.
std::string shown(std::string_view text);
std::string shown(const Json& value);
inline std::string shown(const std::string& text) { return shown(std::string_view(text)); }

/// What went wrong, without the JSON library's code for it.
std::string reason(const Json::exception& error);

/// Returns `read()`, and puts `place` before the message of any error.
template <class Read>
auto naming(std::string_view place, const Read& read) {
  try {
    return read();
  } catch (const Json::exception& error) {
    fail("{}: {}", place, reason(error));
  } catch (const Error& error) {
    fail("{}: {}", place, error.what());
  }
}

}  // namespace weft
