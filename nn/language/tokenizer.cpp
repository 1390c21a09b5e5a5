#include <weft/core/check.h>
#include <weft/core/log.h>
#include <weft/nn/data/pattern.h>
#include <weft/nn/data/utf8.h>
#include <weft/nn/io/folder.h>
#include <weft/nn/io/json.h>
#include <weft/nn/language/tokenizer_parts.h>

#include <utility>

namespace weft {
namespace {

namespace fs = std::filesystem;

bool ends_in_space(std::string_view text) { return text.find_last_of(" \t\n") == text.size() - 1; }

}  // namespace

void UnknownText::add(std::string_view text) {
  if (count++ == 0) first = text;
}

void UnknownText::report(std::string_view name) const {
  if (count == 0) return;
  log_warning(fmt::format("{}: the tokenizer has no token for {}{}, which {}", name, shown(first),
                          count > 1 ? fmt::format(" and {} more", count - 1) : "",
                          left_out ? "it leaves out" : "it reads as the unknown token"));
}

TextSource::TextSource(std::vector<std::string_view> texts) {
  for (const std::string_view text : texts) bytes += std::ssize(text);
  for_each = [texts = std::move(texts)](const Visit& visit) {
    for (const std::string_view text : texts) visit(text);
  };
}

Tokenizer::Tokenizer(TokenizerParts parts)
    : parts_(std::make_shared<const TokenizerParts>(std::move(parts))) {}

Tokenizer Tokenizer::open(const fs::path& folder) {
  if (is_present(folder / tokenizer_file::learned))
    return Tokenizer(open_learned_tokenizer(folder));
  WEFT_CHECK(is_present(folder / tokenizer_file::hugging_face),
             "{} has no tokenizer: neither {} nor {}", folder.string(), tokenizer_file::learned,
             tokenizer_file::hugging_face);
  return Tokenizer(open_hugging_face_tokenizer(folder));
}

void Tokenizer::save(const fs::path& folder) const {
  for (const auto& [name, contents] : files()) File::replace(folder / name, contents);
  for (const std::string_view name : file_names()) {
    if (!files().contains(std::string(name))) remove_file(folder / name);
  }
}

const std::map<std::string, std::string>& Tokenizer::files() const { return parts_->files; }
std::span<const std::string_view> Tokenizer::file_names() { return tokenizer_file::all; }
TokenizerKind Tokenizer::kind() const { return parts_->kind; }
int64_t Tokenizer::size() const { return std::ssize(parts_->pieces); }
const Ids& Tokenizer::prefix() const { return parts_->prefix; }
int64_t Tokenizer::begin_token() const { return parts_->begin_token; }
int64_t Tokenizer::end_token() const { return parts_->end_token; }

void Tokenizer::encode(std::string_view text, UnknownText& unknown,
                       std::vector<std::int32_t>& ids) const {
  if (text.empty()) return;
  WEFT_CHECK(Pattern::is_utf8(text), "cannot encode {}: it is not UTF-8", shown(text));
  parts_->encode(text, unknown, ids);
}

Ids Tokenizer::encode(std::string_view text, UnknownText& unknown) const {
  std::vector<std::int32_t> ids;
  encode(text, unknown, ids);
  return {ids.begin(), ids.end()};
}

Ids Tokenizer::encode(std::string_view text) const {
  UnknownText unknown;
  Ids ids = encode(text, unknown);
  if (unknown.count > 0) unknown.report(shown(text));
  return ids;
}

Ids Tokenizer::encode_prompt(std::string_view text) const {
  Ids ids = encode(text);
  ids.insert(ids.begin(), prefix().begin(), prefix().end());
  if (ids.empty()) ids.push_back(begin_token());
  return ids;
}

std::string Tokenizer::decode(std::span<const int64_t> ids) const {
  StreamDecoder decoder(*this);
  std::string text;
  for (const int64_t id : ids) text += decoder.next(id);
  return text + decoder.finish();
}

StreamDecoder::StreamDecoder(Tokenizer tokenizer, std::string_view before)
    : tokenizer_(std::move(tokenizer)), after_space_(before.empty() || ends_in_space(before)) {}

std::string StreamDecoder::next(int64_t id) {
  WEFT_CHECK(id >= 0 && id < tokenizer_.size(), "decode: id {} is out of range for {} tokens", id,
             tokenizer_.size());
  const std::string& piece = tokenizer_.parts_->pieces[id];
  if (tokenizer_.kind() == TokenizerKind::Words) {
    const bool ends_line = id == tokenizer_.end_token();
    if (!after_space_ && !ends_line) held_ += ' ';
    after_space_ = ends_line;
  }
  held_ += piece;
  return take_whole_characters(held_);
}

std::string StreamDecoder::finish() {
  return std::string(std::exchange(held_, {}).empty() ? "" : replacement_character);
}

}  // namespace weft
