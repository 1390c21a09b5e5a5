#include <weft/nn/data/merges.h>
#include <weft/nn/data/sentence_encoder.h>

#include <algorithm>
#include <cstdlib>
#include <random>
#include <set>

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
  rejects("\xFF\xFEx\0\n\0"s, {"line 1", "--encoding", "UTF-16"});
  rejects("a\rb\r", {"bad.txt", "CR alone"});
  rejects("a\0\n\0"s, {"line 1", "NUL", "--encoding"});
  rejects(std::string(LineReader::max_line_bytes + 1, 'a'), {"line 1", "limit"});
  check_error([&] { read_lines(folder / "absent"); }, {"absent", "No such file"});
  check_error([&] { read_lines(folder.path()); }, {"Is a directory"});
  check_error([&] { read_lines(folder.write("text", ""), "klingon"); }, {"klingon"});
}

TEST_CASE("gzip is read by its first bytes, member after member, and only if it is whole") {
  const TempFolder folder;
  const auto read = [&](const std::string& bytes) {
    return read_lines(folder.write("text", bytes));
  };
  const std::string member =
      "\x1F\x8B\x08\x00\x00\x00\x00\x00\x02\x03\xCB\xCF\x4B\xE5\x2A\x29\x07\x00\x8A\x0F\x3F\xEA"
      "\x06\x00\x00\x00"s;  // from Python: one\ntw
  const std::string second =
      "\x1F\x8B\x08\x00\x00\x00\x00\x00\x02\x03\xED\xC2\xA1\x0D\x00\x00\x00\x02\xA0\xEE\xB3\xFE"
      "\xDF\x7C\xC3\xC0\xA0\x29\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"
      "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"
      "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"
      "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"
      "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x70\x6A\x44\x3B\x8B\x91\xA0\x86"
      "\x01\x00"s;  // o\n, 50,000 times
  Lines expected(50001, "o");
  expected[0] = "one";
  expected[1] = "two";
  CHECK(read(member) == Lines{"one", "tw"});
  CHECK(read(member + second) == expected);
  for (std::size_t size = 2; size < member.size(); ++size) {
    check_error([&] { read(member.substr(0, size)); }, {"text is a gzip file that is cut short"});
    check_error([&] { read(member + member.substr(0, size)); }, {"cut short"});
  }
  constexpr std::size_t header_bytes = 10;
  for (std::size_t place = header_bytes; place < member.size(); ++place) {
    std::string damaged = member;
    damaged[place] ^= 1;
    check_error([&] { read(damaged); }, {"text is a", "gzip file"});
  }
  check_error([&] { read(member + "more\n"); }, {"damaged gzip"});
  check_error([&] { read("PK\x03\x04"); }, {"zip archive"});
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
  SentenceEncoder remembering(vocabulary);
  std::mt19937 random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    std::string text;
    for (auto count = random() % 5; count > 0; --count) text += parts[random() % parts.size()];
    const Ids encoded = vocabulary.encode(text);
    REQUIRE(vocabulary.decode(encoded) == text);
    REQUIRE(std::ranges::equal(remembering(text), encoded));
    REQUIRE(std::ranges::all_of(encoded, [](int64_t id) { return id > token::end; }));
  }
  CHECK(vocabulary.decode(Ids{vocabulary.byte_id(0xC3), vocabulary.byte_id(0xA9)}) == "é");
  check_error([&] { vocabulary.decode(Ids{400}); }, {"id 400"});
  check_error([] { Vocabulary::train({std::string(5000, 'a')}, 300); }, {"longer than"});
  check_error([] { Vocabulary::train({"abc"}, 100); }, {"100 subwords", "at least 263"});
  check_error([] { Vocabulary::train({"abc"}, 1); }, {"at least 263"});
  CHECK(Vocabulary::train({"abc"}, 263).size() == 263);
}

TEST_CASE("each merge is one that counting every pair afresh would choose") {
  std::mt19937 random(1);
  for (int trial = 0; trial < 30; ++trial) {
    StringMap<int64_t> counts;
    while (counts.size() < 20) {
      std::string word(1 + random() % 14, ' ');
      for (char& letter : word) letter = "aabbc?"[random() % 6];
      counts[word] = 1 + static_cast<int64_t>(random() % 1'000'000);
    }
    std::map<std::string, Lines> words;
    for (const auto& [word, count] : counts) {
      for (const char letter : word) words[word].emplace_back(1, letter);
    }
    const Lines pieces = learn_merges(counts, {"a", "b", "c"}, 12);
    REQUIRE(pieces.size() == 12);
    for (const std::string& piece : pieces) {
      std::map<Lines, int64_t> pairs;
      for (const auto& [word, parts] : words) {
        for (std::size_t i = 1; i < parts.size(); ++i) {
          if (parts[i - 1] != "?" && parts[i] != "?")
            pairs[{parts[i - 1], parts[i]}] += counts[word];
        }
      }
      // Of the most frequent, the one that spells the piece.
      const Lines best = std::ranges::max_element(pairs, {}, [&](const auto& pair) {
                           return std::pair(pair.second, pair.first[0] + pair.first[1] == piece);
                         })->first;
      REQUIRE(best[0] + best[1] == piece);
      for (auto& [word, parts] : words) {
        for (auto at = parts.begin();
             (at = std::search(at, parts.end(), best.begin(), best.end())) != parts.end();) {
          *at = piece;
          at = parts.erase(at + 1);
        }
      }
    }
  }
}

TEST_CASE("text without spaces gets its words as subwords, and loses nothing") {
  const Lines words = {"東京", "大学", "の", "図書館", "にある", "。", "42", "<bt>"};
  std::mt19937 random(1);
  Lines lines(2000);
  for (std::string& line : lines) {
    for (int count = 0; count < 20; ++count) line += words[random() % words.size()];
  }
  lines.emplace_back("  a\tb \u2581 " + std::string(40, 'a'));
  for (const auto unit : {Vocabulary::Unit::Sentence, Vocabulary::Unit::Stretch}) {
    const Vocabulary vocabulary = Vocabulary::train(lines, 400, unit, {"<bt>", "大学"});
    CHECK(vocabulary.size() == 400);
    CHECK(vocabulary.encode("<bt>図書館<bt>").size() == vocabulary.encode("<bt><bt>").size() + 1);
    for (const std::string& line : {lines.front(), lines.back(), "京 🧵"s})
      CHECK(vocabulary.decode(vocabulary.encode(line)) == line);
  }
  check_error([&] { Vocabulary::train(lines, 260); }, {"at least 2"});
}

TEST_CASE("a reserved symbol is one piece wherever it stands") {
  const auto train = [](const Lines& symbols) {
    return Vocabulary::train({"<2de> the cat", "2 de <"}, 400, Vocabulary::Unit::Sentence, symbols);
  };
  const Vocabulary vocabulary = train({"<2de>", "[BT]"});
  for (const std::string symbol : {"<2de>", "[BT]"}) {
    for (const std::string& text : {symbol + " the", "the" + symbol + "cat"}) {
      const Ids encoded = vocabulary.encode(text);
      CHECK(vocabulary.decode(encoded) == text);
      CHECK(std::ranges::count(encoded, symbol,
                               [&](int64_t id) { return vocabulary.bytes_of(id); }) == 1);
    }
  }
  for (const char* bad : {"", "a b", "a,b", "<s>", "<unk>", "<0x41>", "\xE9"})
    check_error([&] { train({bad}); }, {"cannot reserve"});
  check_error([&] { train({"<a>", "<a>"}); }, {"<a>", "twice"});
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
      order.append_range(members);
    }
    return order;
  };
  Ids first = order_of(1);
  CHECK(order_of(2) != first);
  CHECK(order_of(1) == first);
  std::ranges::sort(first);
  CHECK(first == arange(500).to_vector<int64_t>());
}

TEST_CASE("weights decide how often an epoch has each corpus, and never how many batches") {
  std::mt19937 random(2);
  std::vector<WeightedPairs> corpora;
  for (int64_t id = 0; const double weight : {1.0, 2.5, 0.25}) {
    std::vector<IdPair> pairs(100);
    for (IdPair& pair : pairs) pair = {Ids(1 + random() % 9, 0), Ids(1 + random() % 9, id++)};
    corpora.push_back({pairs, weight});
  }
  const auto dealt = [&](TokenBatches& batches, int64_t epoch) {
    batches.shuffle(epoch);
    Ids order;
    for (std::size_t i = 0; i < batches.size(); ++i) {
      const Ids members = slice(batches[i].gold, 1, 0, 1).to_vector<int64_t>();
      order.append_range(members);
    }
    return order;
  };
  TokenBatches one = TokenBatches::mixed(corpora, {.tokens = 10000});
  const Ids whole = dealt(one, 1);
  std::map<std::pair<int64_t, int64_t>, int> pairs_seen_so_often;
  for (int64_t id = 0; id < 300; ++id)
    ++pairs_seen_so_often[{id / 100, std::ranges::count(whole, id)}];
  CHECK(pairs_seen_so_often ==
        decltype(pairs_seen_so_often){
            {{0, 1}, 100}, {{1, 2}, 50}, {{1, 3}, 50}, {{2, 0}, 75}, {{2, 1}, 25}});

  TokenBatches batches = TokenBatches::mixed(corpora, {.tokens = 40});
  const std::size_t count = batches.size();
  std::set<int64_t> seen;
  for (int64_t epoch = 0; epoch < 40; ++epoch) {
    TokenBatches fresh = TokenBatches::mixed(corpora, {.tokens = 40});
    const Ids order = dealt(batches, epoch);
    REQUIRE((batches.size() == count && order == dealt(fresh, epoch)));
    REQUIRE(std::abs(std::ssize(order) - 375) < 30);
    seen.insert(order.begin(), order.end());
  }
  CHECK(seen.size() == 300);
  for (const double weight : {0.0, -1.0, 1e9, not_a_number})
    check_error([&] { TokenBatches::mixed({{corpora[0].pairs, weight}}); }, {"weight"});
}

TEST_SUITE_END();
