#include <weft/nn/io/file.h>
#include <weft/nn/io/json.h>

namespace weft {

Json parse_object(std::string_view text) {
  Json value = Json::parse(text);
  WEFT_CHECK(value.is_object(), "expected a JSON object, not {}", shown(value));
  return value;
}

Json read_json(const std::filesystem::path& path) {
  const std::string text = read_small_file(path);
  return naming(path.string(), [&] { return parse_object(text); });
}

const Json& member(const Json& object, std::string_view key) {
  static const Json null;
  const auto found = object.find(key);
  return found != object.end() ? *found : null;
}

std::string shown(std::string_view text) {
  constexpr std::size_t most = 60;
  return Json(text.substr(0, most)).dump(-1, ' ', false, Json::error_handler_t::replace) +
         (text.size() > most ? "..." : "");
}

std::string shown(const Json& value) {
  if (value.is_string()) return shown(value.get_ref<const std::string&>());
  return value.is_array() ? "a list" : value.is_object() ? "an object" : value.dump();
}

std::string reason(const Json::exception& error) {
  std::string_view message = error.what();
  message.remove_prefix(message.find("] ") + 2);
  // What the parser last read may be as long as the file.
  return std::string(message.substr(0, std::min<std::size_t>(message.find("; last read"), 200)));
}

}  // namespace weft
