// TensorBoard and an XML parser read these files in tests/parity/test_tensorboard.py.
#include <fmt/format.h>
#include <sys/resource.h>
#include <weft/nn/report/curves.h>
#include <weft/nn/report/heat_map.h>
#include <weft/nn/report/run_log.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <random>

#include "support/testing.h"

using namespace std::string_literals;

namespace {

namespace fs = std::filesystem;

using Texts = std::vector<std::string>;

std::string contents(const fs::path& path) {
  const File file(path);
  return file.read_at(0, file.size());
}

/// What stands between each `open` and the next `close`.
Texts between(const std::string& text, const std::string& open, const std::string& close) {
  Texts found;
  for (std::size_t at = text.find(open); at != std::string::npos; at = text.find(open, at)) {
    at += open.size();
    found.push_back(text.substr(at, text.find(close, at) - at));
  }
  return found;
}

Texts labels_in(const std::string& svg) {
  Texts labels = between(svg, "<text", "</text>");
  for (std::string& label : labels) label.erase(0, label.find('>') + 1);
  return labels;
}

Ids steps_in(const TempFolder& folder) {
  Ids steps;
  for (const std::string& line : read_lines(folder / "log.jsonl"))
    steps.push_back(nlohmann::json::parse(line).at("step"));
  return steps;
}

std::string events_in(const TempFolder& folder) {
  std::string events;
  for (const fs::path& path : fs::directory_iterator(folder / "tensorboard"))
    events += contents(path);
  return events;
}

std::string line_for(int64_t step) {
  return fmt::format(R"({{"step":{},"epoch":1,"wall_time":5.0,"loss":2.5}})", step);
}

/// While this lives, no file can grow past a size.
struct FullDisk {
  rlimit before{};
  void (*handler)(int) = std::signal(SIGXFSZ, SIG_IGN);

  explicit FullDisk(rlim_t size) {
    getrlimit(RLIMIT_FSIZE, &before);
    const rlimit limit{size, before.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FullDisk() {
    setrlimit(RLIMIT_FSIZE, &before);
    std::signal(SIGXFSZ, handler);
  }
};

}  // namespace

TEST_SUITE_BEGIN("nn");

TEST_CASE("a run log has a line of JSON for each record") {
  const TempFolder folder;
  RunLog log(folder / "new");
  log.record(100, 2, {{"loss", 0.1 + 0.2}, {"a\"\n\xE9", not_a_number}, {"low", -inf}});
  check_error([&] { log.record(200, 2, {{"step", 1}}); }, {"cannot be called \"step\""});
  check_error([&] { log.record(-1, 2, {}); }, {"step -1", "negative"});

  auto line = nlohmann::json::parse(contents(folder / "new/log.jsonl"));
  CHECK(line.erase("wall_time") == 1);
  CHECK(line == nlohmann::json{{"step", 100},
                               {"epoch", 2},
                               {"loss", 0.1 + 0.2},
                               {"a\"\n\uFFFD", "NaN"},
                               {"low", "-Infinity"}});
}

TEST_CASE("a resumed run's reports are the unbroken run's") {
  const TempFolder whole;
  const TempFolder broken;
  const auto record = [](RunLog log, int64_t first, int64_t last) {
    for (int64_t step = first; step <= last; ++step)
      log.record(step, 1, {{"loss", step == 2 ? inf : 1.0 / static_cast<double>(step)}});
  };
  record(RunLog(whole.path()), 1, 6);
  record(RunLog(broken.path()), 1, 4);
  RunLog(broken.path(), 4).record(5, 1, {{"bleu", 3}});
  record(RunLog(broken.path(), 3), 4, 6);
  CHECK(steps_in(broken) == Ids{1, 2, 3, 4, 5, 6});
  CHECK(contents(broken / "curves.svg") == contents(whole / "curves.svg"));
  CHECK(events_in(broken).size() == events_in(whole).size());

  const fs::path theirs = broken.write("tensorboard/events.out.tfevents.1.host", "theirs");
  record(RunLog(broken.path()), 9, 9);
  CHECK(steps_in(broken) == Ids{9});
  CHECK(contents(theirs) == "theirs");
}

TEST_CASE("a log cut at any byte keeps its whole records") {
  const TempFolder folder;
  const std::string text = line_for(1) + '\n' + line_for(2) + '\n';
  for (std::size_t size = text.size() / 2; size <= text.size(); ++size) {
    folder.write("log.jsonl", text.substr(0, size));
    RunLog(folder.path(), 2).record(3, 1, {});
    CHECK(steps_in(folder) == (size + 1 < text.size() ? Ids{1, 3} : Ids{1, 2, 3}));
  }
  CHECK_FALSE(fs::exists(folder / "log.damaged"));
}

TEST_CASE("a log that an editor saved is read as the clean one") {
  const TempFolder folder;
  const std::string noted = R"({"note": "new data", "step": 2, "epoch": 1, "wall_time": 5})";
  folder.write("log.jsonl", "\uFEFF" + line_for(1) + "\r\n\r\n" + noted);
  const RunLog log(folder.path(), 2);
  CHECK(contents(folder / "log.jsonl") == line_for(1) + '\n' + noted + '\n');
  CHECK_FALSE(fs::exists(folder / "log.damaged"));
}

TEST_CASE("damaged lines are set aside, and the run goes on") {
  const TempFolder folder;
  std::string all;
  for (const std::string& damage :
       {"\0\0\0"s, "caf\xE9"s, "[1]"s, R"({"step":2,"epo)"s, R"({"loss":1})"s, line_for(-2),
        line_for(2) + '\0' + line_for(2), std::string(100'000, '[')}) {
    folder.write("log.jsonl", line_for(1) + '\n' + damage + '\n' + line_for(3) + '\n');
    RunLog(folder.path(), 3).record(4, 1, {});
    CHECK(steps_in(folder) == Ids{1, 3, 4});
    all += damage + '\n';
  }
  CHECK(contents(folder / "log.damaged") == all);
}

TEST_CASE("a failed write names the file, and leaves it as it was") {
  const TempFolder folder;
  RunLog log(folder.path());
  log.record(1, 1, {{"loss", 1}});
  const std::string curves = contents(folder / "curves.svg");
  const auto record_within = [&](std::size_t size, int64_t step) {
    const FullDisk full(size);
    log.record(step, 1, {{"loss", 2}});
  };
  check_error([&] { record_within(fs::file_size(folder / "log.jsonl") + 9, 2); },
              {"cannot write", "log.jsonl", "too large"});
  check_error([&] { record_within(curves.size() / 2, 3); }, {"curves.svg"});
  CHECK(steps_in(folder) == Ids{1, 3});
  CHECK(contents(folder / "curves.svg") == curves);
  check_error([&] { RunLog(folder / "log.jsonl"); }, {"cannot write", "log.jsonl"});
}

TEST_CASE("a series is exact while short, and then holds the means of equal spans") {
  Series series;
  for (int64_t step = 0; step < 64'000; ++step) {
    series.add(step, static_cast<double>(step % 2));
    if (step == 499) CHECK(series.points().size() == 500);
  }
  const std::vector<Series::Point> points = series.points();
  REQUIRE(points.size() == 500);
  for (int i = 0; i < 500; ++i)
    check_close({points[i].step, points[i].value}, {128 * i + 63.5, 0.5});
}

TEST_CASE("curves have round ticks, and a chart for BLEU only if there is any") {
  Curves curves;
  curves.add({.step = 1000, .metrics = {{"loss", 5.9}, {"lr", 77}}});
  curves.add({.step = 3000, .metrics = {{"loss", 1.2}, {"valid_loss", 3.5}}});
  CHECK(labels_in(curves.svg()) == Texts{"step", "0", "500", "1k", "1.5k", "2k", "2.5k", "3k", "1",
                                         "2", "3", "4", "5", "6", "● training loss 1.2",
                                         "● validation loss 3.5"});
  // The plot spans x from 90 to 760, and y from 290 up to 44.
  CHECK(between(curves.svg(), "points=\"", "\"") ==
        Texts{"313.3,48.9 760.0,280.2 ", "760.0,167.0 "});
  curves.add({.step = 4000, .metrics = {{"bleu", 41.02}}});
  CHECK(labels_in(curves.svg()).back() == "● BLEU 41.02");
}

TEST_CASE("curves of any values stay small and within their plot") {
  std::mt19937_64 random(1);
  const Values values = {0, 0.3, 0.1 + 0.2, -7, 1e-300, 3e38, -3e38, 1e308, inf, not_a_number};
  for (int trial = 0; trial < 300; ++trial) {
    Curves curves;
    for (auto count = trial == 0 ? 50'000 : random() % 4; count > 0; --count) {
      curves.add({.step = static_cast<int64_t>(random() >> (1 + trial % 63)),
                  .metrics = {{"loss", values[random() % values.size()]}}});
    }
    const std::string svg = curves.svg();
    CHECK(svg.size() < 12'000);
    const Texts labels = labels_in(svg);
    CHECK(std::ranges::adjacent_find(labels, [](const auto& a, const auto& b) {
            return a == b && a != "1";  // one axis may end where the next begins
          }) == labels.end());
    for (const std::string& points : between(svg, "points=\"", "\"")) {
      for (const std::string& y : between(points, ",", " "))
        CHECK((std::stod(y) >= 44 && std::stod(y) <= 290));
    }
  }
}

TEST_CASE("a heat map shades each cell by its weight") {
  const Tensor weights = transpose(f32({0.25, not_a_number, 0, 1, 0.5, 7}, {3, 2}), 0, 1);
  const std::string svg = heat_map_svg(weights, {"r", "s"}, {"a", "b", "c"});
  CHECK(labels_in(svg) == Texts{"a", "b", "c", "r", "s"});
  CHECK(between(svg, "<rect x=", " width") == Texts{R"("25" y="25")", R"("69" y="25")",
                                                    R"("25" y="47")", R"("47" y="47")",
                                                    R"("69" y="47")"});
  CHECK(between(svg, "opacity=\"", "\"") == Texts{"0.25", "0.5", "1"});
  CHECK(between(svg, "\"red\"><title>", "<") == Texts{"nan", "7"});
  check_error([&] { heat_map_svg(weights, {"r"}, {"a", "b"}); }, {"[2, 3]", "[1, 2]"});
}

TEST_CASE("a heat map's labels stay text") {
  const Texts labels = {"</text>&lt;", "a\0\n\x7F"s, "\xFF\uFFFF\xE5\xAE", " שלום 家", ""};
  CHECK(labels_in(heat_map_svg(zeros({5, 0}), labels, {})) ==
        Texts{"&lt;/text&gt;&amp;lt;", "a␀␊\uFFFD", "\uFFFD\uFFFD\uFFFD", " שלום 家", ""});
}

TEST_SUITE_END();
