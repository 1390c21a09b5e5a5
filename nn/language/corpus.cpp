#include <weft/core/log.h>
#include <weft/nn/data/streaming.h>
#include <weft/nn/data/token_store.h>
#include <weft/nn/language/corpus.h>

#include <algorithm>
#include <utility>

namespace weft {
namespace {

void add_document(Fingerprint& print, const Document& document) {
  print.add(document.prompt).add(document.text).add(document.line);
}

Fingerprint& add_format(Fingerprint& print, CorpusFormat format) {
  return print.add(static_cast<std::uint64_t>(format));
}

void write_documents(const std::function<void(const VisitDocument&)>& for_each,
                     const Tokenizer& tokenizer, CorpusFormat format, bool apart,
                     TokenWriter& writer) {
  struct Item {
    Document document;
    std::vector<std::int32_t> context{}, gold{};
    UnknownText unknown{};
  };
  const auto encode = [&](Item& item, int64_t) {
    if (!item.document.continues)
      item.context.assign(tokenizer.prefix().begin(), tokenizer.prefix().end());
    tokenizer.encode(item.document.prompt, item.unknown, item.context);
    tokenizer.encode(item.document.text, item.unknown, item.gold);
    if (format == CorpusFormat::JsonLines)
      item.gold.push_back(static_cast<std::int32_t>(tokenizer.end_token()));
  };
  int64_t gold_tokens = 0;
  int64_t bytes = 0;
  UnknownText unknown;
  const auto write = [&](Item& item) {
    const bool is_example = apart && !item.document.continues;
    if (is_example) writer.index.insert(writer.index.end(), {writer.size(), item.document.line});
    if (item.context.empty() && (is_example || writer.size() == 0))
      item.context.push_back(static_cast<std::int32_t>(tokenizer.begin_token()));
    for (std::int32_t& id : item.context) id = ~id;
    writer.append(item.context);
    writer.append(item.gold);
    gold_tokens += std::ssize(item.gold);
    bytes += std::ssize(item.document.text);
    if (unknown.count == 0) unknown.first = item.unknown.first;
    unknown.count += item.unknown.count;
    unknown.left_out |= item.unknown.left_out;
  };
  Pipeline<Item> pipeline(encode, write);
  for_each([&](Document document) {
    const std::size_t size = document.prompt.size() + document.text.size();
    pipeline.add({std::move(document)}, size);
  });
  pipeline.flush();
  writer.notes = {{gold_tokens, bytes, unknown.count, unknown.left_out ? 1 : 0}, unknown.first};
}

/// Also reports the text that has no token.
TokenStream stream_in(const TokenStore& store, const std::string& name) {
  const auto [gold_tokens, bytes, unknown, left_out] = store.notes.numbers;
  UnknownText{unknown, store.notes.text, left_out != 0}.report(name);
  TokenStream stream(name, store.tokens, gold_tokens);
  stream.examples = store.index.as<TokenStream::Example>();
  stream.bytes = bytes;
  return stream;
}

}  // namespace

Corpus Corpus::read(const std::filesystem::path& path, const CorpusOptions& options) {
  return read(File(path), options);
}

Corpus Corpus::read(File file, const CorpusOptions& options) {
  Corpus corpus{file.name()};
  corpus.format = read_documents(std::move(file), options, [&](Document document) {
    corpus.documents.push_back(std::move(document));
  });
  return corpus;
}

std::vector<std::string_view> Corpus::texts() const {
  std::vector<std::string_view> texts;
  for (const Document& document : documents) {
    if (!document.prompt.empty()) texts.emplace_back(document.prompt);
    texts.emplace_back(document.text);
  }
  return texts;
}

std::uint64_t Corpus::fingerprint() const {
  Fingerprint print;
  for (const Document& document : documents) add_document(print, document);
  return add_format(print, format).value;
}

TokenStream Corpus::encode(const Tokenizer& tokenizer, bool apart) const {
  apart |=
      std::ranges::any_of(documents, [](const Document& each) { return !each.prompt.empty(); });
  const TokenStore store = TokenStore::in_memory([&](TokenWriter& writer) {
    write_documents([&](const VisitDocument& visit) { std::ranges::for_each(documents, visit); },
                    tokenizer, format, apart, writer);
  });
  return stream_in(store, name);
}

CorpusFile::CorpusFile(std::filesystem::path path, CorpusOptions options)
    : path_(std::move(path)), options_(std::move(options)) {
  check_rereadable(path_);
  Fingerprint print;
  options_.format = read_documents(File(path_), options_, [&](const Document& document) {
    add_document(print, document);
    bytes_ += std::ssize(document.prompt) + std::ssize(document.text);
    has_prompts_ |= !document.prompt.empty();
  });
  fingerprint_ = add_format(print, options_.format).value;
}

void CorpusFile::for_each(const VisitDocument& visit) const {
  Fingerprint print;
  read_documents(File(path_), options_, [&](Document document) {
    add_document(print, document);
    visit(std::move(document));
  });
  add_format(print, options_.format).check_is(fingerprint_, name());
}

TextSource CorpusFile::texts() const {
  return {bytes_, [corpus = *this](const TextSource::Visit& visit) {
            corpus.for_each([&](const Document& document) {
              visit(document.prompt);
              visit(document.text);
            });
          }};
}

TokenStream CorpusFile::encode(const Tokenizer& tokenizer,
                               const std::filesystem::path& cache) const {
  Fingerprint key;
  key.add(fingerprint_).add(tokenizer.begin_token()).add(tokenizer.end_token());
  for (const auto& [file, contents] : tokenizer.files()) key.add(contents);
  const TokenStore store = TokenStore::cached(cache, key.value, [&](TokenWriter& writer) {
    log_info(fmt::format("tokenising {}", name()));
    write_documents([&](const VisitDocument& visit) { for_each(visit); }, tokenizer,
                    options_.format, has_prompts_, writer);
  });
  return stream_in(store, name());
}

}  // namespace weft
