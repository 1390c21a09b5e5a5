#include "decoding.h"

#include <fmt/ranges.h>
#include <weft/core/check.h>
#include <weft/weft.h>

#include <algorithm>
#include <future>
#include <random>

#include "cli/command.h"
#include "measuring.h"
#include "stored_models.h"

namespace weft::bench {
namespace {

using Sentences = std::vector<Ids>;

constexpr int64_t first_ordinary_id = token::end + 1;

std::filesystem::path folder_of(const DecodingTask& task) {
  return stored_model(task.model) / task.precision;
}

/// `count` of the task's length, from the ids that `is_wanted` accepts.
Sentences random_sentences(const DecodingTask& task, int64_t count, const auto& is_wanted) {
  const int64_t vocab = task.kind == "generate" ? GptConfig().vocab
                                                : TranslationRecipe::preset(task.model).model.vocab;
  std::mt19937 random(vocab);
  Sentences sentences(count);
  for (Ids& ids : sentences) {
    while (std::ssize(ids) < task.source) {
      const auto id = static_cast<int64_t>(random() % vocab);
      if (id >= first_ordinary_id && is_wanted(id)) ids.push_back(id);
    }
  }
  return sentences;
}

Sentences batch_of(const DecodingTask& task) {
  return random_sentences(task, task.batch, [](int64_t) { return true; });
}

/// One for each caller. Each id is a whole word, so that their text encodes to the same ids.
Sentences requests_of(const DecodingTask& task, const Vocabulary& vocabulary) {
  return random_sentences(task, task.callers, [&](int64_t id) {
    return vocabulary.encode(vocabulary.decode(Ids{id})) == Ids{id};
  });
}

Vocabulary vocabulary_of(const DecodingTask& task) {
  return Vocabulary::open(folder_of(task) / TranslationModel::vocabulary_file);
}

void report(const std::string& name, double ms, const std::string& figures, double first_done_at,
            const Sentences& ids) {
  cli::print_line(fmt::format(
      R"({{"name": "{}", "ms": {:.5g}, {}, "peak_mb": {}, "isa": "{}", "threads": {}, "first_done_at": {:.3f}, "ids": {}}})",
      name, ms, figures, peak_mb(), active_isa(), num_threads(), first_done_at, ids));
}

void time_batches(const DecodingTask& task, double seconds, const std::function<Sentences()>& run) {
  const Sentences ids = run();
  const double first_done_at = now_ms();
  const double ms = median_ms(run, seconds, 1);
  const double rate = 1000 * static_cast<double>(task.batch * task.target) / ms;
  report(task.name, ms, fmt::format(R"("tokens_per_s": {:.1f})", rate), first_done_at, ids);
}

void time_translation(const DecodingTask& task, double seconds) {
  const auto model = TranslationModel::open(folder_of(task), {.serving = Serving::AsStored});
  const Sentences sources = batch_of(task);
  const std::vector<int64_t> limits(task.batch, task.target);
  time_batches(task, seconds, [&] {
    Sentences best;
    for (const auto& found : beam_search(model.transformer, pad_sources(sources), limits,
                                         {.beam = task.beam, .min_length = task.target}))
      best.push_back(found.at(0).ids);
    return best;
  });
}

void time_generation(const DecodingTask& task, double seconds) {
  const Params params = Params::open(folder_of(task) / TranslationModel::weights_file,
                                     {.serving = Serving::AsStored});
  const Gpt model{params.root(), {}};
  const Ids prompt = batch_of(task)[0];
  time_batches(task, seconds, [&] {
    const Inference inference;
    Gpt::State state;
    Ids written;
    for (Ids unread = prompt; std::ssize(written) < task.target; unread = {written.back()}) {
      const Tensor hidden = model(from_values(unread, {1, std::ssize(unread)}), &state);
      const Tensor logits = squeeze(model.output(select(hidden, 1, -1)), 0);
      written.push_back(sample(logits, {.temperature = 0}).item<int64_t>());
    }
    return Sentences{written};
  });
}

/// In order of size. Each caller sends its line again and again, and at least once.
std::vector<double> latencies_ms(const Translator& translator,
                                 const std::vector<std::string>& lines, double seconds) {
  const double deadline = now_ms() + 1000 * seconds;
  const auto call = [&](const std::string& line) {
    std::vector<double> times;
    while (times.empty() || now_ms() < deadline) {
      const double started = now_ms();
      translator.translate({line});
      times.push_back(now_ms() - started);
    }
    return times;
  };
  std::vector<std::future<std::vector<double>>> callers;
  callers.reserve(lines.size());
  for (const std::string& line : lines)
    callers.push_back(std::async(std::launch::async, call, line));
  std::vector<double> all;
  for (auto& caller : callers) std::ranges::copy(caller.get(), std::back_inserter(all));
  std::ranges::sort(all);
  return all;
}

void time_serving(const DecodingTask& task, double seconds) {
  const auto model = TranslationModel::open(folder_of(task), {.serving = Serving::AsStored});
  std::vector<std::string> lines;
  for (const Ids& ids : requests_of(task, model.vocabulary))
    lines.push_back(model.vocabulary.decode(ids));
  const Translator translator(model, {.translate = {.beam = task.beam},
                                      .workers = static_cast<int>(task.workers),
                                      .log = [](const std::string&) {}});
  const Ids ids = translator.translate({lines[0]})[0].ids;
  const double first_done_at = now_ms();
  latencies_ms(translator, lines, 0);
  const double started = now_ms();
  const std::vector<double> times = latencies_ms(translator, lines, seconds);
  const double rate = 1000 * static_cast<double>(times.size()) / (now_ms() - started);
  report(task.name, times[times.size() / 2],
         fmt::format(R"("p99_ms": {:.5g}, "sentences_per_s": {:.5g}, "requests": {})",
                     times[times.size() * 99 / 100], rate, times.size()),
         first_done_at, {ids});
}

/// The task itself, unless it leaves the number of workers open.
std::vector<DecodingTask> variants_of(const DecodingTask& task) {
  if (task.kind != "serve" || task.workers > 0) return {task};
  std::vector<DecodingTask> variants;
  for (const int workers : std::set{1, num_threads()})
    variants.push_back(DecodingTask::parse(fmt::format("{}:workers{}", task.name, workers)));
  return variants;
}

}  // namespace

void describe_decoding(const DecodingTask& task) {
  const int64_t heads = task.kind == "generate" ? GptConfig().heads
                                                : TranslationRecipe::preset(task.model).model.heads;
  const Sentences inputs =
      task.kind == "serve" ? requests_of(task, vocabulary_of(task)) : batch_of(task);
  for (const DecodingTask& each : variants_of(task)) {
    cli::print_line(fmt::format(
        R"({{"name": "{}", "kind": "{}", "model": "{}", "folder": {:?}, "heads": {}, "precision": "{}", "beam": {}, "target": {}, "workers": {}, "threads": {}, "inputs": {}}})",
        each.name, each.kind, each.model, stored_model(each.model).string(), heads, each.precision,
        each.beam, each.target, std::max<int64_t>(each.workers, 1), num_threads(), inputs));
  }
}

void time_decoding(const DecodingTask& task, double seconds) {
  WEFT_CHECK(default_device() == Device::cpu(), "{} runs only on the CPU", task.name);
  if (task.kind == "translate") return time_translation(task, seconds);
  if (task.kind == "generate") return time_generation(task, seconds);
  for (const DecodingTask& each : variants_of(task)) time_serving(each, seconds);
}

}  // namespace weft::bench
