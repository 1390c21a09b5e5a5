#include <weft/nn/data/byte_bpe.h>
#include <weft/nn/language/tokenizer.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <random>

#include "support/testing.h"

namespace {

using Json = nlohmann::json;
using Strings = std::vector<std::string>;
using Merges = std::vector<std::pair<std::string, std::string>>;

/// Byte-pair encoding as it is defined, with no thought for speed.
Strings merged(const std::string& word, const Merges& merges) {
  Strings pieces;
  for (const char byte : word) pieces.emplace_back(1, byte);
  for (auto merge = merges.begin(); merge != merges.end();) {
    const auto left = std::ranges::adjacent_find(
        pieces, [&](const auto& a, const auto& b) { return std::pair(a, b) == *merge; });
    if (left == pieces.end()) {
      ++merge;
      continue;
    }
    *left += left[1];
    pieces.erase(left + 1);
    merge = merges.begin();
  }
  return pieces;
}

/// Ġ is a space, Ċ a newline, and Ã© the bytes of é.
const Json small_file = R"({
  "added_tokens": [{"id": 17, "content": "<end>"}, {"id": 18, "content": "<end>a"}],
  "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false},
  "post_processor": {"type": "ByteLevel"},
  "decoder": {"type": "ByteLevel"},
  "model": {
    "type": "BPE",
    "vocab": {"a": 0, "b": 1, "Ġ": 2, "Ċ": 3, "1": 4, "Ã": 5, "©": 6, "'": 7, "s": 8, "ab": 9,
              "Ġab": 10, "11": 11, "ĠĠ": 12, "'s": 13, "b1": 14, "ba": 15, "<": 16},
    "merges": ["b 1", "a b", "Ġ ab", "1 1", "Ġ Ġ", "' s"]
  }
})"_json;

/// `change` is a JSON merge patch.
Tokenizer opened(const std::string& change = "{}",
                 const std::string& config = R"({"eos_token": "<end>"})") {
  const TempFolder folder;
  Json file = small_file;
  file.merge_patch(Json::parse(change));
  folder.write("tokenizer.json", file.dump());
  folder.write("tokenizer_config.json", config);
  return Tokenizer::open(folder.path());
}

std::string before_byte_level(const std::string& step) {
  return R"({"pre_tokenizer": {"type": "Sequence", "pretokenizers": [)" + step +
         R"(, {"type": "ByteLevel", "use_regex": false}]}})";
}

std::string with_template(const std::string& items) {
  return R"({"post_processor": {"type": "Sequence", "processors": [{"type": "ByteLevel"},
      {"type": "TemplateProcessing", "special_tokens": {"x": {"ids": [18]}}, "single": [)" +
         items + "]}]}}";
}

}  // namespace

TEST_SUITE_BEGIN("nn");

TEST_CASE("byte-pair encoding follows its definition, with merges in any order") {
  std::mt19937 random(1);
  for (int trial = 0; trial < 100; ++trial) {
    Strings pieces = {"a", "b", "c"};
    Merges merges;
    while (merges.size() < 12) {
      const std::pair merge(pieces[random() % pieces.size()], pieces[random() % pieces.size()]);
      if (std::ranges::contains(merges, merge)) continue;
      merges.push_back(merge);
      if (!std::ranges::contains(pieces, merge.first + merge.second))
        pieces.push_back(merge.first + merge.second);
    }
    if (trial % 2 == 0) std::ranges::shuffle(merges, random);
    StringMap<std::int32_t> ids;
    for (const std::string& piece : pieces) ids.emplace(piece, ids.size());
    std::vector<ByteBpe::Merge> numbered;
    for (const auto& [a, b] : merges) numbered.push_back({ids[a], ids[b], ids[a + b]});
    const ByteBpe bpe(ids, numbered, false);

    Strings words = pieces;
    for (int length = 0; length < 30; ++length) {
      std::string& word = words.emplace_back();
      while (std::ssize(word) < length) word += pieces[random() % pieces.size()];
    }
    for (const std::string& word : words) {
      std::vector<std::int32_t> expected;
      for (const std::string& piece : merged(word, merges)) expected.push_back(ids[piece]);
      std::vector<std::int32_t> encoded;
      REQUIRE(bpe.encode(word, encoded));
      REQUIRE(encoded == expected);
    }
  }
}

TEST_CASE("a Hugging Face tokenizer cuts words as GPT-2 does, and finds its added tokens") {
  const Tokenizer tokenizer = opened();
  CHECK(tokenizer.size() == 19);
  const std::pair<std::string, Ids> cases[] = {{"ab ab's", {9, 10, 13}},
                                               {"ab111", {9, 11, 4}},
                                               {"a   ab  ", {0, 12, 10, 12}},
                                               {"é\nba", {5, 6, 3, 1, 0}},
                                               {"a<<end>b<end>ab<", {0, 16, 17, 1, 18, 1, 16}},
                                               {"", {}}};
  for (const auto& [text, ids] : cases) {
    CHECK(tokenizer.encode(text) == ids);
    CHECK(tokenizer.decode(ids) == text);
  }
  CHECK(tokenizer.encode(std::string(1 << 20, '1')) == Ids(1 << 19, 11));

  UnknownText unknown;
  CHECK(tokenizer.encode("azzb", unknown) == Ids{9});
  CHECK((unknown.count == 2 && unknown.left_out && unknown.first == "byte 7A"));
}

TEST_CASE("a Hugging Face tokenizer follows its file's options") {
  CHECK(opened(R"({"model": {"merges": [["a", "b"], ["1", "1"]]}})").encode(" ab11") ==
        Ids{2, 9, 11});
  CHECK(opened(R"({"model": {"ignore_merges": true}})").encode("ba") == Ids{15});
  CHECK(opened(R"({"pre_tokenizer": {"use_regex": false}})").encode("ab1") == Ids{0, 14});
  const auto cut = [](const std::string& step) {
    return opened(before_byte_level(step)).encode("ab1111");
  };
  CHECK(cut(R"({"type": "Digits", "individual_digits": true})") == Ids{9, 4, 4, 4, 4});
  CHECK(cut(R"({"type": "Digits", "individual_digits": false})") == Ids{9, 11, 11});
  CHECK(cut(R"({"type": "Split", "pattern": {"Regex": "\\p{N}{1,3}"}})") == Ids{9, 11, 4, 4});
  CHECK(cut(R"-({"type": "Split", "pattern": {"Regex": "(?=111$)"}})-") == Ids{0, 14, 11, 4});
  CHECK(cut(R"({"type": "Split", "pattern": {"Regex": "z*"}})") == Ids{0, 1, 4, 4, 4, 4});
  CHECK(cut(R"({"type": "Split", "pattern": {"String": "b"}})") == Ids{0, 1, 11, 11});
  CHECK(cut(R"({"type": "Split", "pattern": {"String": "."}})") == Ids{0, 14, 11, 4});
}

TEST_CASE("a Hugging Face tokenizer knows what begins and ends a text") {
  const Tokenizer plain = opened();
  CHECK((plain.begin_token() == 17 && plain.end_token() == 17));
  CHECK(plain.encode_prompt("a") == Ids{0});
  CHECK(plain.encode_prompt("") == Ids{17});
  const Tokenizer templated =
      opened(with_template(R"({"SpecialToken": {"id": "x"}}, {"Sequence": {"id": "A"}})"),
             R"({"bos_token": {"content": "<end>a"}, "eos_token": "<end>"})");
  CHECK((templated.begin_token() == 18 && templated.end_token() == 17));
  CHECK(templated.encode_prompt("a") == Ids{18, 0});
  CHECK(opened("{}", R"({"bos_token": "", "eos_token": "<end>"})").begin_token() == 17);
  check_error([] { opened("{}", "{}"); }, {"no end token"});
  check_error([] { opened("{}", R"({"eos_token": "zz"})"); }, {"tokenizer_config.json", "zz"});
}

TEST_CASE("a Hugging Face tokenizer's files are saved as they were") {
  const TempFolder from;
  const TempFolder to;
  const std::map<std::string, std::string> files = {
      {"tokenizer.json", "\uFEFF" + small_file.dump(3)}, {"merges.txt", "b 1\r\n"}};
  for (const auto& [name, contents] : files) from.write(name, contents);
  for (const TempFolder* folder : {&from, &to})
    folder->write("config.json", R"({"eos_token_id": [18, 17]})");
  Tokenizer::open(from.path()).save(to.path());
  const Tokenizer saved = Tokenizer::open(to.path());
  CHECK(saved.files() == files);
  CHECK(saved.end_token() == 18);
}

TEST_CASE("what a tokenizer.json asks for and Weft cannot do is refused by name") {
  const std::pair<std::string, std::string> cases[] = {
      {R"({"model": {"type": "Unigram"}})", "Unigram"},
      {R"({"model": {"byte_fallback": true}})", "byte_fallback"},
      {R"({"model": {"dropout": 0.1}})", "dropout"},
      {R"({"model": {"end_of_word_suffix": "</w>"}})", "end_of_word_suffix"},
      {R"({"model": {"continuing_subword_prefix": "##"}})", "continuing_subword_prefix"},
      {R"({"model": {"unk_token": "a"}})", "unk_token"},
      {R"({"normalizer": {"type": "NFC"}})", "NFC"},
      {R"({"decoder": {"type": "WordPiece"}})", "WordPiece"},
      {R"({"pre_tokenizer": null})", "ByteLevel"},
      {R"({"pre_tokenizer": {"type": "Metaspace"}})", "Metaspace"},
      {R"({"pre_tokenizer": {"add_prefix_space": true}})", "add_prefix_space"},
      {before_byte_level(R"({"type": "ByteLevel"})"), "the last"},
      {before_byte_level(R"({"type": "Split", "behavior": "Removed"})"), "Removed"},
      {before_byte_level(R"({"type": "Split", "invert": true})"), "invert"},
      {before_byte_level(R"({"type": "Split", "pattern": {"Regex": "\\h+"}})"), "h+"},
      {before_byte_level(R"({"type": "Split", "pattern": {"Regex": "[a&&b]"}})"), "&&"},
      {before_byte_level(R"({"type": "Split", "pattern": {"Regex": "a{2}+"}})"), "{2}+"},
      {before_byte_level(R"({"type": "Split", "pattern": {"Regex": "[a[b]]"}})"), "[a[b]]"},
      {before_byte_level(R"({"type": "Split", "pattern": {"Regex": "\\p{Han}"}})"), "Han"},
      {R"({"post_processor": {"type": "RobertaProcessing"}})", "RobertaProcessing"},
      {with_template(R"({"Sequence": {}}, {"SpecialToken": {"id": "x"}})"), "after the text"},
      {R"({"added_tokens": [{"id": 17, "content": "<m>", "lstrip": true}]})", "lstrip"}};
  for (const auto& each : cases)
    check_error([&] { opened(each.first); }, {"tokenizer.json", each.second, "supported"});
}

TEST_CASE("a tokenizer_config.json that would change the tokens is refused") {
  const auto with = [](const std::string& setting) {
    return opened("{}", R"({"eos_token": "<end>", )" + setting + "}");
  };
  CHECK(with(R"("added_tokens_decoder": {"17": {"content": "<end>"}})").size() == 19);
  for (const char* setting : {R"("added_tokens_decoder": {"19": {"content": "<pad>"}})",
                              R"("additional_special_tokens": ["<end>", "<pad>"])",
                              R"("extra_special_tokens": {"image_token": "<pad>"})"})
    check_error([&] { with(setting); }, {"tokenizer_config.json", "<pad>", "lacks"});
  check_error([&] { with(R"("split_special_tokens": true)"); }, {"split_special_tokens"});
}

TEST_CASE("a damaged tokenizer.json is an error that names it") {
  const std::pair<std::string, std::string> cases[] = {
      {R"({"model": null})", "model"},
      {R"({"model": {"vocab": {"a": 4000000000}}})", "4000000000"},
      {R"({"model": {"vocab": {"a": 1}}})", "id 1"},
      {R"({"model": {"merges": ["a a"]}})", "\"aa\""},
      {R"({"model": {"merges": ["ab"]}})", "two tokens"},
      {R"({"model": {"merges": [["a", "b", "1"]]}})", "two tokens"},
      {R"({"model": {"merges": {}}})", "merges must be a list"},
      {R"({"model": {"vocab": []}})", "vocab must be an object"},
      {R"({"model": {"ignore_merges": "true"}})", "ignore_merges must be true or false"},
      {R"({"pre_tokenizer": {"use_regex": 0}})", "use_regex must be true or false"},
      {R"({"added_tokens": [{"id": 17, "content": "<m>", "normalized": 1}]})", "normalized"},
      {R"({"post_processor": {"type": "Sequence", "processors": {}}})", "processors must be"},
      {R"({"added_tokens": [{"id": 3, "content": "<m>"}]})", "id 3, not 17"},
      {R"({"added_tokens": [{"id": 17, "content": ""}]})", "empty"},
      {before_byte_level(R"({"type": "Split", "pattern": {"Regex": "["}})"), "bad pattern"}};
  for (const auto& each : cases)
    check_error([&] { opened(each.first); }, {"tokenizer.json", each.second});

  const TempFolder folder;
  const std::string deep = std::string(200'000, '[') + std::string(200'000, ']');
  folder.write("tokenizer.json", R"({"model": {"type": )" + deep + "}}");
  check_error([&] { Tokenizer::open(folder.path()); }, {"tokenizer.json", "a list"});
}

TEST_SUITE_END();
