#include <weft/nn/io/file.h>
#include <weft/nn/io/json.h>

namespace weft {

std::string read_json_text(const std::filesystem::path& path) {
  constexpr std::size_t limit = std::size_t{256} << 20;
  const File file(path);
  WEFT_CHECK(file.size() <= limit, "{} is not a file of at most {} MiB", file.name(), limit >> 20);
  return file.read_at(0, file.size());
}

Json parse_object(std::string_view text) {
  Json value = Json::parse(text);
  WEFT_CHECK(value.is_object(), "expected a JSON object, not {}", shown(value));
  return value;
}

Json read_json(const std::filesystem::path& path) {
  const std::string text = read_json_text(path);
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
