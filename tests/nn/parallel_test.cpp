#include <sys/stat.h>

#include <algorithm>
#include <random>

#include "support/testing.h"

using namespace std::string_literals;
namespace fs = std::filesystem;

namespace {

using Lines = std::vector<std::string>;

/// Each pair as source|target.
Lines table_of(const std::string& contents, const ParallelOptions& options = {}) {
  const TempFolder folder;
  const ParallelText text = ParallelText::read({.table = folder.write("t.tsv", contents)}, options);
  Lines pairs;
  for (std::size_t i = 0; i < text.sources.size(); ++i)
    pairs.push_back(text.sources[i] + '|' + text.targets[i]);
  return pairs;
}

Lines decoded(const EncodedPairs& pairs, const Vocabulary& vocabulary) {
  Lines texts;
  for (std::size_t i = 0; i < pairs.size(); ++i)
    texts.push_back(vocabulary.decode(pairs[i].source) + '|' + vocabulary.decode(pairs[i].target));
  return texts;
}

std::string contents_of(const fs::path& path) { return File(path).read_at(0, fs::file_size(path)); }

}  // namespace

TEST_SUITE_BEGIN("nn");

TEST_CASE("pairs never shift") {
  const TempFolder folder;
  const auto source = folder.write("three.en", "a\n \u3000\u00A0\nc\n");
  const ParallelText text = ParallelText::read({source, folder.write("three.de", "x \ny\n\tz\n")});
  CHECK(text.sources == Lines{"a", "c"});
  CHECK(text.targets == Lines{"x", "z"});
  CHECK((text.lines == Ids{1, 3} && text.counts.blank.count == 1));
  const auto two = folder.write("two.de", "x\ny\n");
  check_error([&] { ParallelText::read({source, two}); }, {"three.en has 3 lines", "two.de has 2"});
  check_error([&] { ParallelCorpus({two, source}); }, {"two.de has 2 lines", "three.en has 3"});
  check_error([&] { ParallelText::read({source, folder.write("blank.de", "\ny\n\n")}); },
              {"every pair has a blank side"});
  check_error([&] { ParallelText::read({source}); }, {"needs a source and a target"});
  check_error([&] { ParallelText::read({two, two, two}); }, {"tab-separated file alone"});
}

TEST_CASE("a table's pairs are the same, however it was saved") {
  for (const char* saved : {"a\tx\nb\ty\n", "\uFEFFa\tx\r\nb\ty", "a\tx\t\t\n\t\t\t\nb \t y\t\t\n",
                            "\"a\"\t\"x\"\n\"b\"\t\"y\"\n", "A title\n\na\tx\nc\nd\te\tf\nb\ty\n"})
    CHECK(table_of(saved) == Lines{"a|x", "b|y"});
  CHECK(table_of("\xFF\xFE\xE9\0\t\0x\0\r\0\n\0"s, {.encoding = "UTF-16"}) == Lines{"é|x"});
  CHECK(table_of("A title\nid\tde\ten\t\n7\tx\ta\tnote\n", {.columns = {3, 2}, .header = true}) ==
        Lines{"a|x"});
  CHECK(table_of("1\ta\tx\n2\tb\tc\ty\n", {.columns = {2, 3}}) == Lines{"a|x"});
  check_error([] { table_of("\"a\"\"\"\tx\n\"b\ty\nc\"\tz\n"); }, {"line 2", "swallowed rows"});
  check_error([] { table_of("\uFEFFa\tx\n", {.encoding = "cp1252"}); }, {"mark of UTF-8"});
  check_error([] { table_of("\n7\ta\tx\n"); }, {"t.tsv, line 2", "3 columns", "--columns"});
  check_error([] { table_of("a,x\nb,y\n"); }, {"t.tsv", "tabs", "commas"});
  check_error([] { table_of("a\tx\n", {.columns = {1, 3}}); }, {"no line has 3 columns"});
  check_error([] { table_of("a\tx\n", {.columns = {0, 1}}); }, {"--columns", "0,1"});
  check_error([] { table_of(""); }, {"t.tsv", "empty"});
}

TEST_CASE("quotes in a table are never guessed at") {
  CHECK(table_of("\"a, b\"\t\"x\r\ny\"\n\"say \"\"c\"\"\"\t\"z\tz\"\n") ==
        Lines{"a, b|x y", "say \"c\"|z\tz"});
  CHECK(table_of("\"a\"\t\"x\n\"b,\" I said\ty\"\n") == Lines{"\"a\"|\"x", "\"b,\" I said|y\""});
  CHECK(table_of("5\"\tx\n") == Lines{"5\"|x"});
  const std::string either = "a\tx\n\"b\"\ty\n";
  check_error([&] { table_of(either); }, {"t.tsv, line 2", "--quotes"});
  CHECK(table_of(either, {.quotes = Quotes::Text})[1] == "\"b\"|y");
  CHECK(table_of(either, {.quotes = Quotes::Cells})[1] == "b|y");
  check_error([] { table_of("\"a \"\"b\"\"\"\tsay \"x\" now\n"); }, {"line 1", "--quotes"});
  check_error([] { table_of("a\tx\n\"b\ty\nc\tz\n", {.quotes = Quotes::Cells}); },
              {"line 2", "not closed"});
  check_error([] { table_of("\"a\" b\tx\n", {.quotes = Quotes::Cells}); }, {"closing quote"});
}

TEST_CASE("a fingerprint follows the text, and not its files") {
  const TempFolder folder;
  const auto of_table = [&](const std::string& contents, const std::string& encoding = "UTF-8") {
    return ParallelCorpus({.table = folder.write("t", contents)}, {encoding}).fingerprint();
  };
  const ParallelFiles files{folder.write("en", "ab\nc\n"), folder.write("de", "é\ny\n")};
  const std::uint64_t print = ParallelCorpus(files).fingerprint();
  CHECK(ParallelText::read(files).fingerprint() == print);
  CHECK(of_table("ab\t\xE9\r\nc\ty", "latin1") == print);
  for (const char* other : {"a\tbé\nc\ty", "é\tab\ny\tc", "c\ty\nab\té", "ab\té\nc\tz"})
    CHECK(of_table(other) != print);
  CHECK(of_table("ab\té\nc\ty", "latin1") != print);
}

TEST_CASE("a cache is used again only if it is whole and up to date") {
  const TempFolder folder;
  const ParallelFiles files{.table = folder.write("t", "the cat\tdie Katze\nsat\tsaß\n")};
  const fs::path cache = folder / "made" / "tokens";
  const Vocabulary vocabulary = Vocabulary::train({"the cat sat"}, 300);
  const auto cached = [&](const Vocabulary& used, int64_t max_length = 99) {
    return decoded(ParallelCorpus(files).encode(used, max_length, cache), used);
  };
  const Lines expected = {"the cat|die Katze", "sat|saß"};
  const EncodedPairs first = ParallelCorpus(files).encode(vocabulary, 99, cache);
  fs::create_hard_link(cache, folder / "first");
  CHECK(cached(vocabulary) == expected);
  CHECK(fs::equivalent(cache, folder / "first"));

  const std::string whole = contents_of(cache);
  const fs::path leftover = folder.write("made/tokens.123.partial", "");
  for (std::size_t place = 0; place < whole.size(); place += 7) {
    std::string damaged = whole;
    damaged[place] ^= 1;
    File::replace(cache, place % 2 == 0 ? damaged : whole.substr(0, place));
    REQUIRE(cached(vocabulary) == expected);
    REQUIRE(contents_of(cache) == whole);
  }
  CHECK(!fs::exists(leftover));

  CHECK(cached(vocabulary, 5) == Lines{"sat|saß"});
  CHECK(cached(Vocabulary::train({"die Katze"}, 300)) == expected);
  CHECK(cached(vocabulary) == expected);
  const ParallelCorpus before(files);
  const auto time = fs::last_write_time(files.table);
  fs::last_write_time(folder.write("t", "the hat\tdie Katze\nsat\tsaß\n"), time);
  CHECK(cached(vocabulary)[0] == "the hat|die Katze");
  check_error([&] { before.encode(vocabulary, 99, cache); }, {"changed while being read"});
  CHECK(decoded(first, vocabulary) == expected);
}

TEST_CASE("threads keep the order of pairs") {
  const TempFolder folder;
  std::mt19937 random(1);
  std::string table;
  Lines expected;
  for (int line = 0; line < 40000; ++line) {
    const std::string source = std::to_string(random() % 999);
    const std::string target = std::to_string(random() % 99) + " a";
    table.append(source).append("\t").append(target).append("\n");
    expected.push_back(std::string(source).append("|").append(target));
  }
  const Vocabulary vocabulary = Vocabulary::train({"1 2 a"}, 300);
  const Threads threads(3);
  const ParallelCorpus corpus({.table = folder.write("t", table)});
  CHECK((decoded(corpus.encode(vocabulary, 99, folder / "cache"), vocabulary) == expected));
}

TEST_CASE("what is read more than once cannot be a pipe") {
  const TempFolder folder;
  const fs::path pipe = folder / "pipe";
  REQUIRE(mkfifo(pipe.c_str(), 0600) == 0);
  check_error([&] { ParallelCorpus({folder.write("en", "a\n"), pipe}); }, {"pipe is a pipe"});
  check_error([&] { ParallelText::read({.table = pipe}); }, {"is a pipe"});
  check_error([&] { return CorpusFile(pipe); }, {"is a pipe"});
}

TEST_CASE("a translator's settings name what a resumed run must keep") {
  const TempFolder folder;
  const ParallelFiles files{.table = folder.write("t", "<bt> a\tx\nb\ty\n")};
  TranslationData data{.corpora = {{files}, {files, 0.5}}, .valid = files, .reserved = {"<bt>"}};
  const TranslationCorpora corpora(data);
  const auto settings = corpora.settings();
  CHECK(settings.at("corpus 2").starts_with("2 pairs, weight 0.5, fingerprint "));
  CHECK((settings.size() == 4 && settings.at("reserved symbols") == "<bt>"));
  const Vocabulary learned = corpora.vocabulary(300);
  CHECK(corpora.batches(learned, {}, {})[0].gold.size(0) == 3);
  CHECK(corpora.valid_batches(learned, {})[0].gold.size(0) == 2);

  data.vocabulary = folder.write("given.spm", learned.serialized());
  const TranslationCorpora given(data);
  CHECK(given.vocabulary(1).serialized() == learned.serialized());
  CHECK(given.settings().contains("given vocabulary"));
  const Vocabulary other = Vocabulary::train({"a"}, 300);
  check_error([&] { given.batches(other, {}, {}); }, {"given.spm is not the model's vocabulary"});
  check_error([&] { corpora.batches(other, {}, {}); }, {"no piece", "<bt>"});
  data.reserved = {"<2de>"};
  check_error([&] { return TranslationCorpora(data); }, {"given.spm has no piece", "<2de>"});
}

TEST_SUITE_END();
