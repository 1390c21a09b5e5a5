#include <algorithm>
#include <cstdlib>
#include <random>

#include "support/testing.h"

using Lines = std::vector<std::string>;
using namespace std::string_literals;

TEST_SUITE_BEGIN("nn");

TEST_CASE("only LF ends a line, however the file was saved") {
  const TempFolder folder;
  const auto read = [&](const std::string& contents, const std::string& encoding = "UTF-8") {
    return read_lines(folder.write("text", contents), encoding);
  };
  CHECK(read("a\rb\nc\n") == Lines{"a\rb", "c"});
  CHECK(read("a\u2028b\nc\xC2\x85z\n") == Lines{"a\u2028b", "c\xC2\x85z"});
  for (const char* variant : {"a\n\nb\n", "a\r\n\r\nb\r\n", "a\n\nb", "\uFEFFa\n\nb\n"}) {
    CHECK(read(variant) == Lines{"a", "", "b"});
  }
  CHECK(read("").empty());
  CHECK(read("\uFEFF").empty());
  CHECK(read("caf\xE9\n", "latin1") == Lines{"café"});
  CHECK(read("\xFF\xFE\xE9\0\r\0\n\0"s, "UTF-16") == Lines{"é"});

  std::string many;  // three-byte characters, so that some straddle two reads
  for (int i = 0; i < 30000; ++i) many += "€€\n";
  CHECK(read(many) == Lines(30000, "€€"));
}

TEST_CASE("text that cannot be read is an error with the file and line") {
  const TempFolder folder;
  const auto rejects = [&](const std::string& contents, const Lines& parts) {
    check_error([&] { read_lines(folder.write("bad.txt", contents)); }, parts);
  };
  rejects("fine\ncaf\xE9\nfine\n", {"bad.txt", "line 2", "E9", "--encoding"});
  rejects("\xF8\x88\x80\x80\x80", {"line 1", "--encoding"});
  rejects("fine\ncut \xC3", {"line 2", "C3"});
  rejects("a\0\n\0"s, {"line 1", "NUL", "--encoding"});
  rejects(std::string(LineReader::max_line_bytes + 1, 'a'), {"line 1", "limit"});
  check_error([&] { read_lines(folder / "absent"); }, {"absent", "No such file"});
  check_error([&] { read_lines(folder.path()); }, {"Is a directory"});
  check_error([&] { read_lines(folder.write("text", ""), "klingon"); }, {"klingon"});
}

TEST_CASE("pairs never shift") {
  const TempFolder folder;
  const auto source = folder.write("three.en", "a\n \u3000\u00A0\nc\n");
  const ParallelText text = ParallelText::read(source, folder.write("three.de", "x \ny\n\tz\n"));
  CHECK(text.sources == Lines{"a", "c"});
  CHECK(text.targets == Lines{"x", "z"});
  check_error([&] { ParallelText::read(source, folder.write("two.de", "x\ny\n")); },
              {"three.en has 3 lines", "two.de has 2"});
  check_error([&] { ParallelText::read(source, folder.write("blank.de", "\ny\n\n")); },
              {"every pair has a blank side"});
}

TEST_CASE("a vocabulary loses nothing, and is as large as a small corpus allows") {
  const Vocabulary vocabulary =
      Vocabulary::train({"the cat sat", "on the\tmat", "a \u2581 b"}, 8000);
  CHECK(vocabulary.size() < 400);
  CHECK(vocabulary.encode("the").size() == 1);
  const Lines parts = {
      "ශ්\u200Dරී", "می\u200Cخواهم", "🧵",     "m²",  "ﬁ",      "Ａ",  "e\u0301", " ",      "  ",
      "\t",       "\u00A0",        "\u2581", "\0"s, "\uFFFD", "<s>", "</s>",    "<0x41>", "<unk>",
      "the",      "cat",           "\r"};
  std::mt19937 random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    std::string text;
    for (auto count = random() % 5; count > 0; --count) text += parts[random() % parts.size()];
    const Ids encoded = vocabulary.encode(text);
    REQUIRE(vocabulary.decode(encoded) == text);
    REQUIRE(std::ranges::all_of(encoded, [](int64_t id) { return id > token::end; }));
  }
  CHECK(vocabulary.decode(Ids{vocabulary.byte_id(0xC3), vocabulary.byte_id(0xA9)}) == "é");
  check_error([&] { vocabulary.decode(Ids{400}); }, {"id 400"});
  check_error([] { Vocabulary::train({std::string(5000, 'a')}, 300); }, {"longer than"});
  check_error([] { Vocabulary::train({"abc"}, 100); }, {"100 subwords"});
}

TEST_CASE("Multi30k's German survives its vocabulary" *
          doctest::skip(std::getenv("WEFT_DATA_DIR") == nullptr)) {
  const Lines lines =
      read_lines(std::filesystem::path(std::getenv("WEFT_DATA_DIR")) / "multi30k/train.de");
  const Vocabulary vocabulary = Vocabulary::train({lines.begin(), lines.begin() + 2000}, 1000);
  CHECK(lines.size() == 29000);
  CHECK(std::ranges::all_of(lines, [&](const std::string& line) {
    return vocabulary.decode(vocabulary.encode(line)) == line;
  }));
}

TEST_CASE("a batch's layout") {
  const std::vector<IdPair> pairs = {{{5}, {6, 7}}, {{8, 9}, {10}}};
  const PairBatch batch = make_batch(pairs);
  check_close(batch.source.ids, {5, 2, 2, 8, 9, 2}, 0);
  check_close(batch.source.lengths, {2, 3}, 0);
  check_close(batch.target, {1, 6, 7, 1, 10, 2}, 0);
  check_close(batch.gold, {6, 7, 2, 10, 2, -100}, 0);
  CHECK(batch.tokens == 5);
}

TEST_CASE("each epoch has every pair once, within the token limit, in its own order") {
  std::mt19937 random(1);
  std::vector<IdPair> pairs(500);
  for (int64_t i = 0; i < 500; ++i)
    pairs[i] = {Ids(1 + random() % 40, i), Ids(1 + random() % 12, i)};
  TokenBatches batches(pairs, {.tokens = 100, .seed = 1});
  const std::size_t count = batches.size();
  const auto order_of = [&](int64_t epoch) {
    batches.shuffle(epoch);
    CHECK(batches.size() == count);
    Ids order;
    for (std::size_t i = 0; i < count; ++i) {
      const PairBatch batch = batches[i];
      CHECK(batch.gold.numel() <= 100);
      CHECK(batch.source.ids.numel() <= 200);
      const Ids members = slice(batch.gold, 1, 0, 1).to_vector<int64_t>();
      CHECK(members == slice(batch.source.ids, 1, 0, 1).to_vector<int64_t>());
      order.insert(order.end(), members.begin(), members.end());
    }
    return order;
  };
  Ids first = order_of(1);
  CHECK(order_of(2) != first);
  CHECK(order_of(1) == first);
  std::ranges::sort(first);
  CHECK(first == arange(500).to_vector<int64_t>());
}

TEST_SUITE_END();
