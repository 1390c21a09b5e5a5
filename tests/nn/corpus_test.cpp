#include <weft/nn/language/text_batches.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <set>

#include "support/testing.h"

using namespace std::string_literals;

namespace {

using Strings = std::vector<std::string>;

Corpus corpus_of(const std::string& contents, const std::string& name = "corpus",
                 const CorpusOptions& options = {}) {
  const TempFolder folder;
  return Corpus::read(folder.write(name, contents), options);
}

Strings texts_of(const Corpus& corpus) {
  const std::vector<std::string_view> texts = corpus.texts();
  return {texts.begin(), texts.end()};
}

/// The stream's characters, with $ for the end token and _ before each that is not predicted.
std::string spelled(const Corpus& corpus) {
  const Tokenizer tokenizer = Tokenizer::characters(corpus.texts());
  const TokenStream stream = corpus.encode(tokenizer);
  std::string text;
  for (int64_t i = 0; i < stream.size(); ++i) {
    if (!stream.is_gold(i)) text += '_';
    text += stream.id(i) == tokenizer.end_token() ? "$" : tokenizer.decode(Ids{stream.id(i)});
  }
  return text;
}

Ids ids_of(const TokenStream& stream) {
  Ids ids;
  for (int64_t place = 0; place < stream.size(); ++place) ids.push_back(stream.id(place));
  return ids;
}

/// Each id is its own place, so a batch shows where it came from.
TokenStream counting(int64_t size) {
  std::vector<std::int32_t> tokens(size);
  std::iota(tokens.begin(), tokens.end(), 0);
  tokens[0] = ~0;
  return {"counting", tokens};
}

TokenStream random_examples(std::mt19937& random) {
  std::vector<TokenStream::Example> examples;
  std::vector<std::int32_t> tokens;
  for (int64_t line = 1, lines = 1 + static_cast<int64_t>(random() % 9); line <= lines; ++line) {
    examples.push_back({std::ssize(tokens), line});
    for (const bool gold : {false, true}) {
      for (auto count = 1 + random() % 12; count > 0; --count) {
        const auto place = static_cast<std::int32_t>(tokens.size());
        tokens.push_back(gold ? place : ~place);
      }
    }
  }
  TokenStream stream("examples", tokens);
  stream.examples = examples;
  return stream;
}

Ids gold_places(const TokenStream& stream) {
  Ids places = ids_of(stream);
  std::erase_if(places, [&](int64_t place) { return !stream.is_gold(place); });
  return places;
}

/// A token that a batch predicts, and the first that its row reads.
struct Prediction {
  int64_t token, from;
  bool operator==(const Prediction&) const = default;
};

/// In the order of the batches. Also checks that each token's row leads straight up to it.
std::vector<Prediction> predictions(const TextBatches& batches) {
  std::vector<Prediction> all;
  for (std::size_t i = 0; i < batches.size(); ++i) {
    const TextBatch batch = batches[i];
    REQUIRE(batch.ids.shape() == batch.gold.shape());
    if (batches.stream().examples.empty()) REQUIRE(batch.ids.size(1) == batches[0].ids.size(1));
    const Ids ids = batch.ids.to_vector<int64_t>();
    const Ids gold = batch.gold.to_vector<int64_t>();
    const int64_t before = std::ssize(all);
    for (int64_t place = 0; place < std::ssize(ids); ++place) {
      if (gold[place] == default_ignore_index) continue;
      const int64_t column = place % batch.ids.shape()[1];
      for (int64_t back = 0; back <= column; ++back)
        REQUIRE(ids[place - back] == gold[place] - 1 - back);
      all.push_back({gold[place], ids[place - column]});
    }
    REQUIRE(batch.tokens == std::ssize(all) - before);
  }
  return all;
}

Ids predicted_tokens(const TextBatches& batches) {
  Ids tokens;
  for (const Prediction& each : predictions(batches)) tokens.push_back(each.token);
  std::ranges::sort(tokens);
  return tokens;
}

TextBatchOptions random_options(std::mt19937& random) {
  const auto up_to = [&](int64_t most) { return 1 + static_cast<int64_t>(random() % most); };
  const int64_t context = up_to(14);
  return {up_to(5), context, up_to(context + 1) - 1, random()};
}

}  // namespace

TEST_SUITE_BEGIN("nn");

TEST_CASE("plain text is one document, however the file was saved") {
  for (const char* variant : {"\n a\n\né \n", "\r\n a\r\n\r\né \r\n", "\uFEFF\n a\n\né "})
    CHECK(texts_of(corpus_of(variant)) == Strings{"\n a\n\né \n"});
  CHECK(texts_of(corpus_of("\xE9", "text", {.encoding = "latin1"})) == Strings{"é\n"});
  for (const std::string text : {"{ int x; }\n", "[Music]\n", "[1] A note\n", "[\"Hi\" he said]\n"})
    CHECK(texts_of(corpus_of(text)) == Strings{text});
  CHECK(texts_of(corpus_of("{}", "a.jsonl", {CorpusFormat::Text})) == Strings{"{}\n"});
  const std::string line(3 * LineReader::max_line_bytes, 'a');
  CHECK(corpus_of(line).documents[0].text.size() == line.size() + 1);
  CHECK(spelled(corpus_of("ab\nc")) == "_\nab\nc\n");
}

TEST_CASE("JSON lines hold texts, or prompts that are not predicted and their completions") {
  const Corpus texts = corpus_of("\uFEFF\n"s + R"({"text": "a\r\n\u00e9", "id": [7]})" + "\r\n\n" +
                                 R"({"text": ""})" + "\n" + R"({"text": "b", "prompt": null})");
  CHECK(spelled(texts) == "_\na\r\né$_\n$_\nb$");
  CHECK(texts.documents[2].line == 5);
  const TokenStream packed = texts.encode(Tokenizer::characters(texts.texts()));
  CHECK((packed.examples.empty() && packed.bytes == 6 && packed.gold_tokens() == 8));
  CHECK(texts.encode(Tokenizer::characters(texts.texts()), true).examples.size() == 3);

  const Corpus pairs = corpus_of(R"({"prompt": "ab", "completion": "c"}
                                    {"completion": "", "prompt": "a"}
                                    {"text": "d"})");
  CHECK(spelled(pairs) == "_\n_a_bc$_\n_a$_\nd$");
  const TokenStream stream = pairs.encode(Tokenizer::characters(pairs.texts()));
  REQUIRE(stream.examples.size() == 3);
  CHECK((stream.examples[1].start == 5 && stream.examples[1].line == 2 && stream.bytes == 2));
}

TEST_CASE("with no prefix, the begin token stands only before a text that would come first") {
  const TempFolder folder;
  folder.write("config.json", R"({"bos_token_id": 1, "eos_token_id": 2})");
  folder.write("tokenizer.json", R"({"pre_tokenizer": {"type": "ByteLevel"},
                                     "model": {"vocab": {"a": 0, "^": 1, "$": 2}, "merges": []}})");
  const Tokenizer tokenizer = Tokenizer::open(folder.path());
  const auto encoded = [&](const std::string& first) {
    const TokenStream stream = corpus_of(first + "\n" + R"({"text": "a"})").encode(tokenizer);
    return tokenizer.decode(ids_of(stream));
  };
  CHECK(encoded(R"({"text": "aa"})") == "^aa$a$");
  CHECK(encoded(R"({"prompt": "a", "completion": "a"})") == "aa$^a$");
}

TEST_CASE("a corpus that cannot be used is an error with the file and line") {
  for (const char* empty : {"", "\n \n", "\uFEFF", R"({"text": ""})"})
    check_error([&] { corpus_of(empty, "empty.txt"); }, {"empty.txt", "no text"});
  const auto rejects = [](const std::string& line, const std::string& part) {
    check_error([&] { corpus_of("\n"s + R"({"text": "fine"})" + "\n" + line, "bad"); },
                {"bad, line 3", part});
  };
  rejects(R"({"text": "cut)", "closing quote");
  rejects(R"({"text": "a"} {"text": "b"})", "byte 15");
  rejects(R"({"text": "\ud83d"})", "surrogate");
  rejects(R"({"text": 1e999})", "1e999");
  rejects("[", "a list");
  rejects("7", "not 7");
  rejects(R"({"text": 7})", "must be a string, not 7");
  rejects(R"({"body": "a"})", R"(no "text")");
  rejects(R"({"prompt": "a"})", R"(no "completion")");
  rejects(R"({"completion": "a"})", R"(no "prompt")");
  rejects(R"({"prompt": "a", "completion": "b", "text": "ab"})", "beside");
  rejects("{\"text\": \"caf\xE9\"}", "--encoding");
  check_error([] { corpus_of("text", "a.jsonl"); }, {"a.jsonl, line 1", "--format text"});
  for (const char* first : {R"({"text": "cut)", "{'text': 'a'}", "{\n  \"text\": \"a\"\n}"})
    check_error([&] { corpus_of(first); }, {"line 1", "bad JSON"});
  for (const char* list : {R"([{"text": "a"}])", "[\n  {\n", " [{\n", R"(["a\"", "b"])", "[]"})
    check_error([&] { corpus_of(list); }, {"line 1", "a list", "JSON lines", "--format text"});
  check_error([] { corpus_of("text", "a.jsonl.gz"); }, {"bad JSON"});
}

TEST_CASE("a long text gives the same tokens in parts, and from a cache, as in one piece") {
  const TempFolder folder;
  folder.write("config.json", R"({"eos_token_id": 3})");
  folder.write("tokenizer.json", R"({"pre_tokenizer": {"type": "ByteLevel"},
    "model": {"vocab": {"a": 0, "Ċ": 1, "ĊĊ": 2, "$": 3}, "merges": ["Ċ Ċ"]}})");
  const Tokenizer tokenizer = Tokenizer::open(folder.path());
  std::mt19937 random(1);
  std::string text = "a\n";
  while (text.size() < 2'200'000) text += random() % 4 == 0 ? std::string(20, 'a') + '\n' : "\n";
  Ids expected = tokenizer.encode(text);
  expected.insert(expected.begin(), tokenizer.begin_token());

  const auto path = folder.write("text", text);
  const Corpus held = Corpus::read(path);
  const CorpusFile file(path);
  CHECK(held.documents.size() == 3);
  CHECK(held.fingerprint() == file.fingerprint());
  const Threads threads(2);
  for (const TokenStream& stream :
       {held.encode(tokenizer), file.encode(tokenizer, folder / "cache"),
        file.encode(tokenizer, folder / "cache")}) {
    CHECK((ids_of(stream) == expected));
    CHECK((stream.gold_tokens() == stream.size() - 1 && stream.bytes == std::ssize(text)));
  }
}

TEST_CASE("a cache keeps examples, and follows the text and the tokenizer") {
  const TempFolder folder;
  const auto check_cached = [&](const std::string& completion, const std::string& letters) {
    const auto path =
        folder.write("text", R"({"text": "a"})" + "\n\n"s + R"({"prompt": "ab", "completion": ")" +
                                 completion + "\"}");
    const Tokenizer tokenizer = Tokenizer::characters(std::vector<std::string_view>{letters});
    const TokenStream stream = LanguageCorpora({path}).tokens(tokenizer, folder / "cache");
    CHECK(tokenizer.decode(ids_of(stream)) == "\na\nab" + completion);
    REQUIRE(stream.examples.size() == 2);
    CHECK((stream.examples[1].start == 3 && stream.examples[1].line == 3 && stream.end_of(1) == 8));
    CHECK((stream.gold_tokens() == 4 && stream.gold_tokens(3, 8) == 2));
  };
  check_cached("a", "ab");
  check_cached("a", "ab");
  check_cached("b", "ab");
  check_cached("b", "abb");
}

TEST_CASE("covering windows predict every token once, from as far back as the stride allows") {
  CHECK(predictions(TextBatches::covering(counting(8), {.rows = 2, .context = 4, .stride = 2})) ==
        std::vector<Prediction>{{1, 0}, {2, 0}, {3, 0}, {4, 0}, {5, 2}, {6, 2}, {7, 3}});
  std::mt19937 random(1);
  for (int64_t size = 2; size < 150; ++size) {
    const TextBatchOptions options = random_options(random);
    const TextBatches batches = TextBatches::covering(counting(size), options);
    REQUIRE(predicted_tokens(batches) == gold_places(batches.stream()));
    const int64_t least = options.stride > 0 ? options.context - options.stride + 1 : 1;
    for (const auto& [token, from] : predictions(batches))
      REQUIRE((token - from >= std::min(token, least) && token - from <= options.context));
  }
}

TEST_CASE("contiguous batches go on where the batch before stopped") {
  std::mt19937 random(2);
  for (int64_t size = 2; size < 150; ++size) {
    TextBatches batches = TextBatches::contiguous(
        size % 3 == 0 ? random_examples(random) : counting(size), random_options(random));
    batches.shuffle(size);
    REQUIRE(predicted_tokens(batches) == gold_places(batches.stream()));
    REQUIRE(!batches[0].continues);
    for (std::size_t i = 1; i < batches.size(); ++i) {
      REQUIRE((batches[i].continues && batches[i].ids.shape() == batches[0].ids.shape()));
      const Ids before = batches[i - 1].ids.to_vector<int64_t>();
      const Ids ids = batches[i].ids.to_vector<int64_t>();
      const int64_t width = batches[i].ids.shape()[1];
      for (int64_t start = 0; start < std::ssize(ids); start += width)
        REQUIRE((ids[start] == 0 || ids[start] == before[start + width - 1] + 1));  // 0 pads
    }
  }
}

TEST_CASE("shuffled windows are full, and each epoch sees every token") {
  std::mt19937 random(3);
  for (int64_t size = 2; size < 150; ++size) {
    TextBatches batches = TextBatches::shuffled(counting(size), random_options(random));
    const std::size_t count = batches.size();
    batches.shuffle(size);
    REQUIRE(batches.size() == count);
    const Ids tokens = predicted_tokens(batches);
    REQUIRE(std::ssize(tokens) == static_cast<int64_t>(count) * batches[0].ids.numel());
    REQUIRE(std::ssize(std::set(tokens.begin(), tokens.end())) == size - 1);
  }
  const TextBatches short_text = TextBatches::shuffled(counting(6), {.rows = 12, .context = 64});
  CHECK((short_text.size() == 1 && short_text[0].ids.shape() == Shape{1, 5}));
}

TEST_CASE("the seed and the epoch alone decide shuffled batches") {
  std::mt19937 random(5);
  for (const TokenStream& stream : {counting(500), random_examples(random)}) {
    const auto dealt = [&](std::uint64_t seed, const Ids& epochs) {
      TextBatches batches = TextBatches::shuffled(stream, {.rows = 2, .context = 3, .seed = seed});
      for (const int64_t epoch : epochs) batches.shuffle(epoch);
      return predictions(batches);
    };
    CHECK(dealt(1, {1, 2, 3}) == dealt(1, {3}));
    CHECK(dealt(1, {2}) != dealt(1, {3}));
    CHECK(dealt(2, {3}) != dealt(1, {3}));
  }
}

TEST_CASE("a window holds one example, whole if it fits, and a long one loses no gold") {
  std::mt19937 random(4);
  for (int trial = 0; trial < 150; ++trial) {
    const TokenStream stream = random_examples(random);
    const TextBatchOptions options = random_options(random);
    const TextBatches covering = TextBatches::covering(stream, options);
    const TextBatches shuffled = TextBatches::shuffled(stream, options);
    REQUIRE(predicted_tokens(covering) == gold_places(stream));
    Ids tokens = predicted_tokens(shuffled);
    tokens.erase(std::unique(tokens.begin(), tokens.end()), tokens.end());
    REQUIRE(tokens == gold_places(stream));
    for (const TextBatches* batches : {&covering, &shuffled}) {
      for (const Prediction& each : predictions(*batches)) {
        const auto next =
            std::ranges::upper_bound(stream.examples, each.token, {}, &TokenStream::Example::start);
        const int64_t start = next[-1].start;
        const int64_t end = next == stream.examples.end() ? stream.size() : next->start;
        REQUIRE((end - start - 1 <= options.context ? each.from == start : each.from >= start));
      }
    }
  }
}

TEST_CASE("batches refuse sizes and streams that make no sense") {
  check_error([] { TextBatches::shuffled(counting(9), {.rows = 0}); }, {"1 row"});
  check_error([] { TextBatches::covering(counting(9), {.context = 4, .stride = 5}); }, {"stride"});
  check_error([] { TextBatches::contiguous(counting(1), {}); }, {"counting", "no token"});
  check_error([] { TextBatches::covering(counting(9), {})[1]; }, {"out of range"});
}

TEST_SUITE_END();
