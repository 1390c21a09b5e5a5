// The Translator. These also run under ThreadSanitizer.
#include <atomic>
#include <semaphore>
#include <thread>

#include "support/testing.h"

namespace {

using Lines = std::vector<std::string>;

const Lines sentences = {"a dog runs", "two cats sleep on a mat", "", "a man",
                         "the red ball rolls"};

TranslationModel untrained(Serving serving = Serving::F32) {
  static const Vocabulary vocabulary = Vocabulary::train(sentences, 290);
  return TranslationModel::create(vocabulary, {0, 64, 64, 2, 1, 1}, {.serving = serving});
}

/// Holds a worker in its first step, and counts the steps and their rows.
struct Gate {
  std::binary_semaphore entered{0}, opened{0};
  std::atomic<int> steps = 0;
  std::atomic<std::size_t> most_rows = 0, last_place = 0;

  TranslatorOptions options(int64_t queue) {
    const auto hook = [this](const Tensor& logits, std::span<const Prefix> rows) {
      most_rows = std::max(most_rows.load(), rows.size());
      for (const Prefix& row : rows) last_place = std::max(last_place.load(), row.sentence);
      if (steps++ == 0) {
        entered.release();
        opened.acquire();
      }
      return logits;
    };
    return {.translate = {.beam = 1, .hook = hook}, .queue = queue, .log = [](const auto&) {}};
  }
};

}  // namespace

TEST_SUITE_BEGIN("nn");

TEST_CASE("Translator: eight callers each get what they would get alone") {
  for (const Serving serving : {Serving::Off, Serving::F32, Serving::Int8}) {
    const TranslationModel model = untrained(serving);
    const std::vector<Translation> expected = translate(model, sentences, {.beam = 2});
    int warnings = 0;
    std::atomic<int> wrong = 0, unfinished = 0;
    const Translator translator(model, {.translate = {.beam = 2},
                                        .workers = 3,
                                        .threads = 2,
                                        .queue = 2,
                                        .log = [&](const std::string&) { ++warnings; }});
    const auto call = [&](std::size_t first) {
      for (std::size_t i = first; i < first + 4; ++i) {
        const Translation found = translator.translate({sentences[i % 5]}).at(0);
        wrong += std::abs(found.score - expected[i % 5].score) > 1e-4 ? 1 : 0;
        unfinished += found.unfinished ? 1 : 0;
      }
    };
    std::vector<std::jthread> callers;
    callers.reserve(8);
    for (std::size_t i = 0; i < 8; ++i) callers.emplace_back(call, i);
    callers.clear();
    CHECK(wrong == 0);
    CHECK(unfinished > 0);
    CHECK(warnings == unfinished);
  }
}

TEST_CASE("Translator: the queue is bounded, and requests that wait are searched together") {
  Gate gate;
  const Translator translator(untrained(), gate.options(2));
  const Translator::Request running = translator.submit({"a dog"});
  gate.entered.acquire();
  const Translator::Request dropped = translator.submit({"a cat"});
  const Translator::Request second = translator.submit({"a man", "a mat"});
  CHECK_FALSE(translator.try_submit({"a ball"}));
  dropped.cancel();
  CHECK_THROWS_AS(dropped.get(), Cancelled);
  const auto third = translator.try_submit({"a ball"});
  CHECK_FALSE(running.wait_for(0));
  gate.opened.release();
  CHECK(second.get().size() == 2);
  CHECK((third && third->get().size() == 1));
  CHECK(gate.most_rows == 3);
  CHECK(gate.last_place == 1);
  running.cancel();  // too late
  CHECK(running.get().size() == 1);
}

TEST_CASE("Translator: cancelling a request that waits makes room for the next") {
  Gate gate;
  const Translator translator(untrained(), gate.options(1));
  translator.submit({"a dog"});
  gate.entered.acquire();
  const Translator::Request waiting = translator.submit({"a cat"});
  std::jthread caller([&] { translator.submit({"a man"}); });
  std::this_thread::yield();
  waiting.cancel();
  caller.join();
  CHECK_FALSE(translator.try_submit({"a ball"}));
  gate.opened.release();
}

TEST_CASE("Translator: a cancelled search stops at its next step") {
  Gate gate;
  const Translator translator(untrained(), gate.options(1));
  const Translator::Request request = translator.submit({"a dog"});
  gate.entered.acquire();
  request.cancel();
  CHECK_THROWS_AS(request.get(), Cancelled);
  gate.opened.release();
  CHECK(translator.translate({""}).at(0).text.empty());
  CHECK(gate.steps == 1);
}

TEST_CASE("Translator: no request is left waiting when it goes") {
  std::vector<Translator::Request> requests;
  {
    const Translator translator(untrained(),
                                {.translate = {.batch_size = 1}, .log = [](const auto&) {}});
    for (int i = 0; i < 20; ++i) requests.push_back(translator.submit(Lines(50, "a dog runs")));
  }
  for (const Translator::Request& request : requests) CHECK(request.wait_for(0));
  CHECK_THROWS_AS(requests.back().get(), Cancelled);
}

TEST_CASE("Translator: errors reach the caller, and it goes on") {
  std::atomic<bool> fails = true;
  const auto hook = [&](const Tensor& logits, std::span<const Prefix>) {
    if (fails.exchange(false)) throw Error("from the hook");
    return logits;
  };
  const Translator translator(untrained(),
                              {.translate = {.hook = hook}, .log = [](const auto&) {}});
  check_error([&] { translator.submit({"a dog", "caf\xE9"}); }, {"line 2", "UTF-8"});
  check_error([&] { translator.translate({"a dog"}); }, {"from the hook"});
  CHECK_FALSE(translator.translate({"a dog"}).at(0).text.empty());
  check_error([] { Translator(untrained(), {.workers = 0}); }, {"workers", "0"});
}

TEST_SUITE_END();
