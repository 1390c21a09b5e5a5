#include <weft/nn/language/tokenizer.h>

#include <algorithm>
#include <cstdlib>
#include <random>

#include "support/testing.h"

using namespace std::string_literals;

namespace {

using Texts = std::vector<std::string_view>;

const std::string verse =
    "the cat sat on the mat\n"
    "    the dog sat on the log\n\n"
    "    the café's cat saw the dog\n";

std::string random_text(std::mt19937& random) {
  const std::vector<std::string> parts = {"the", " ",      "  ",     "\n",     "\r\n", "\t",
                                          "é",   "😀",     "\u2581", "\u200D", "m²",   "<eos>",
                                          "<s>", "<0x0A>", "\uFFFD", "\0"s,    "cat",  "\u00A0"};
  std::string text;
  for (auto n = random() % 12; n > 0; --n) text += parts[random() % parts.size()];
  return text;
}

}  // namespace

TEST_SUITE_BEGIN("nn");

TEST_CASE("a character tokenizer has a token for each character, and counts those it never saw") {
  const Tokenizer tokenizer = Tokenizer::characters(Texts{"baé", "ab😀a"});
  CHECK(tokenizer.size() == 7);  // with <unk>, <eos> and the newline
  CHECK(tokenizer.encode("abé😀\n") == Ids{2, 3, 4, 5, 6});
  CHECK(tokenizer.encode_prompt("a") == Ids{6, 2});
  CHECK(tokenizer.decode(Ids{5, 4, tokenizer.end_token(), 6}) == "😀é\n");

  UnknownText unknown;
  CHECK(tokenizer.decode(tokenizer.encode("aüb€", unknown)) == "a\uFFFDb\uFFFD");
  CHECK(unknown.count == 2);
  CHECK(unknown.first == "ü");
  check_error([&] { tokenizer.encode("caf\xE9"); }, {"caf", "not UTF-8"});
  check_error([&] { Tokenizer::characters(Texts{"\xFF"}); }, {"not UTF-8"});
  for (const int64_t id : {-1, 7}) check_error([&] { tokenizer.decode(Ids{id}); }, {"7 tokens"});
}

TEST_CASE("a word tokenizer keeps the most frequent words, and the text's own <unk>") {
  const Tokenizer tokenizer = Tokenizer::words(Texts{" b a <unk> \nc\ta  b\u00A0a\n"}, 4);
  CHECK(tokenizer.size() == 4);
  UnknownText unknown;
  const Ids ids = tokenizer.encode(" a <unk>  b \n\nc a", unknown);
  CHECK(ids == Ids{2, 0, 3, 1, 1, 0, 2});
  CHECK(unknown.count == 1);
  CHECK(unknown.first == "c");
  CHECK(tokenizer.decode(ids) == "a <unk> b\n\n<unk> a");
  CHECK(tokenizer.prefix() == Ids{tokenizer.end_token()});

  CHECK(StreamDecoder(tokenizer, "b").next(2) == " a");
  CHECK(StreamDecoder(tokenizer, "b ").next(2) == "a");
  check_error([] { Tokenizer::words(Texts{"a"}, 2); }, {"no room"});
}

TEST_CASE("Penn Treebank has its 10,000 words" *
          doctest::skip(std::getenv("WEFT_DATA_DIR") == nullptr)) {
  const File file(std::filesystem::path(std::getenv("WEFT_DATA_DIR")) / "ptb/ptb.train.txt");
  const std::string text = file.read_at(0, file.size());
  const Tokenizer tokenizer = Tokenizer::words(Texts{text}, 50'000);
  CHECK(tokenizer.size() == 10'000);
  CHECK(tokenizer.encode(text).size() == 887'521 + 42'068);  // by wc: words and lines
}

TEST_CASE("subwords spell any text exactly, in one piece or in several") {
  const Tokenizer tokenizer = Tokenizer::subwords(Texts{verse, verse}, 330);
  CHECK(tokenizer.encode(" the cat sat").size() == 3);
  CHECK(tokenizer.encode("    the").size() <= 2);
  std::mt19937 random(1);
  for (int trial = 0; trial < 500; ++trial) {
    const std::string first = random_text(random);
    const std::string second = random_text(random);
    Ids ids = tokenizer.encode(first);
    for (const int64_t id : tokenizer.encode(second)) ids.push_back(id);
    REQUIRE(tokenizer.decode(ids) == first + second);
    REQUIRE(std::ranges::count(ids, tokenizer.end_token()) == 0);
  }
}

TEST_CASE("subwords are learned from a text that is one long line") {
  std::string line;
  for (int i = 0; i < 2000; ++i) line += " alpha beta";
  const Tokenizer tokenizer = Tokenizer::subwords(Texts{line}, 300);
  CHECK(tokenizer.encode(line).size() == 4000);
  std::string word;
  for (int i = 0; i < 3000; ++i) word += "a€";
  CHECK(tokenizer.decode(tokenizer.encode(word)) == word);
}

TEST_CASE("a streaming decoder never yields half a character") {
  const Tokenizer tokenizer = Tokenizer::subwords(Texts{verse}, 300);
  const auto byte = [](unsigned char value) { return int64_t{3} + value; };
  StreamDecoder decoder(tokenizer);
  for (const char part : "\xF0\x9F\x98"s) CHECK(decoder.next(byte(part)).empty());
  CHECK(decoder.next(byte(0x80)) == "😀");
  CHECK(decoder.finish().empty());

  // As Python's bytes.decode(errors="replace") gives them.
  const std::pair<std::string, std::string> cases[] = {
      {"\xC3\xA9", "é"},
      {"\xC3z", "\uFFFDz"},
      {"\xA9z", "\uFFFDz"},
      {"z\xF0\x9F\x98", "z\uFFFD"},
      {"\xE2\x82\xC3\xA9", "\uFFFDé"},
      {"\xC0\x80", "\uFFFD\uFFFD"},
      {"\xE0\x80\x80", "\uFFFD\uFFFD\uFFFD"},
      {"\xED\xA0\x80", "\uFFFD\uFFFD\uFFFD"},
      {"\xF0\x8F", "\uFFFD\uFFFD"},
      {"\xF4\x90\x80\x80", "\uFFFD\uFFFD\uFFFD\uFFFD"}};
  for (const auto& [bytes, text] : cases) {
    Ids ids;
    for (const char part : bytes) ids.push_back(byte(part));
    CHECK(tokenizer.decode(ids) == text);
  }
}

TEST_CASE("a tokenizer comes back from a folder, in place of the one that was there") {
  const TempFolder folder;
  check_error([&] { Tokenizer::open(folder.path()); }, {"no tokenizer", "tokenizer.json"});
  const Texts texts{verse, "\"\\\x01"};
  for (const Tokenizer& made : {Tokenizer::subwords(texts, 300), Tokenizer::characters(texts),
                                Tokenizer::words(texts, 9)}) {
    made.save(folder.path());
    const Tokenizer opened = Tokenizer::open(folder.path());
    CHECK(opened.kind() == made.kind());
    CHECK(opened.files() == made.files());
    CHECK(opened.encode_prompt(verse + "\\ new") == made.encode_prompt(verse + "\\ new"));
    CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) ==
          std::ssize(made.files()));
  }
}

TEST_CASE("a damaged tokenizer file is an error that names it") {
  const TempFolder folder;
  const auto rejects = [&](const std::string& contents, const std::string& part) {
    folder.write("weft-tokenizer.json", contents);
    check_error([&] { Tokenizer::open(folder.path()); }, {"weft-tokenizer.json", part});
  };
  const std::string start = R"({"format": 1, "kind": "characters", "tokens": )";
  rejects("", "line 1");
  rejects("[]", "a list");
  rejects(R"({"format": 2})", "format is 2");
  rejects(R"({"format": 1, "kind": "runes"})", "runes");
  rejects(R"({"format": 1, "kind": "subwords"})", "subwords.spm");
  rejects(start + "[1]}", "string");
  rejects(start + "[]}", "<unk>");
  rejects(start + R"(["<unk>", "<eos>", "a"]})", "newline");
  rejects(start + R"(["<unk>", "<eos>", "a", "a"]})", "twice");
}

TEST_SUITE_END();
