#include <weft/nn/io/folder.h>

#include "support/copy_task.h"

namespace {

namespace fs = std::filesystem;

using Weights = std::map<std::string, std::vector<float>>;

Weights values_of(const Params& params) {
  Weights all;
  for (const auto& [name, master] : params.masters()) all[name] = master.to_vector<float>();
  return all;
}

/// A process that trains a small translator, with dropout and a weight average, from the start.
struct Process {
  DType dtype = DType::F32;
  bool muon = false;
  Params params{{.seed = 1, .dtype = dtype}};
  Params averaged{};
  Transformer model{params.root(), small}, average{averaged.root(), small};

  /// Five batches make an epoch.
  TrainState run(TrainOptions options, int64_t steps_until_stop = 0) const {
    TokenBatches batches(copy_task(5), {.tokens = 1, .seed = 1});
    Optimizer optimizer =
        muon ? Optimizer(Muon(params)) : AdamW(params, {.lr = inverse_sqrt(1e-2, 4)});
    options.progress = false;
    options.average.emplace(params, averaged);
    options.should_stop = [&] { return --steps_until_stop == 0; };
    return train(
        optimizer, batches, [&](const PairBatch& batch) { return model.loss(batch); }, options);
  }
};

/// One weight, which each step raises by 1.
struct Counter {
  Params params{};
  Tensor w = params.root().param("w", {}, init::zeros);
  SGD optimizer{params, {.lr = 1}};
  std::vector<double> slopes = {-1};

  double value() const { return w.item<double>(); }
  TrainState run(const TrainOptions& options) {
    return train(optimizer, slopes, [&](double slope) { return w * slope; }, options);
  }
};

Ids steps_in(const fs::path& folder) {
  Ids steps;
  for (const fs::path& path : Checkpoint::list(folder))
    steps.push_back(std::stoll(Checkpoint(path).metadata("position").at("step")));
  return steps;
}

void change_byte(const fs::path& path, std::size_t at) {
  std::string bytes = File(path).read_at(0, fs::file_size(path));
  bytes[at] ^= 1;
  File::replace(path, bytes);
}

}  // namespace

TEST_SUITE_BEGIN("nn");

TEST_CASE("a run that is stopped at any step ends with the unbroken run's weights and loss") {
  struct Kind {
    DType dtype;
    bool muon;
    int64_t accumulate;
  };
  for (const auto [dtype, muon, accumulate] :
       {Kind{DType::F32, false, 1}, {DType::BF16, false, 2}, {DType::F32, true, 1}}) {
    const Process unbroken{dtype, muon};
    const TrainState end = unbroken.run({.epochs = 2, .accumulate = accumulate, .seed = 3});
    for (int64_t stop = 1; stop <= end.step; ++stop) {
      INFO(to_string(dtype), " ", muon, " ", stop);
      const TempFolder folder;
      TrainOptions options{
          .epochs = 2, .accumulate = accumulate, .seed = 3, .checkpoints = {folder / "run"}};
      CHECK(Process{dtype, muon}.run(options, stop).step == stop);
      options.accumulate = 0;  // as before
      const Process resumed{dtype, muon};
      CHECK(resumed.run(options).loss == end.loss);
      CHECK(values_of(resumed.params) == values_of(unbroken.params));
      CHECK(values_of(resumed.averaged) == values_of(unbroken.averaged));
    }
  }
}

TEST_CASE("a larger limit goes on, and any other change is refused with the difference") {
  const TempFolder folder;
  const Tensor own = zeros({2});
  const TrainOptions first{
      .epochs = 3,
      .checkpoints = {
          .folder = folder / "run", .settings = {{"corpus", "a"}}, .tensors = {{"own", own}}}};
  fill(own, 7);
  Counter().run(first);
  const auto refused = [&](const auto& change, const std::vector<std::string>& parts) {
    Counter counter;
    TrainOptions options = first;
    change(options, counter);
    check_error([&] { counter.run(options); }, parts);
    CHECK(counter.value() == 0);
  };
  using Options = TrainOptions;
  refused([](Options& o, Counter&) { o.seed = 2; }, {"seed was 0, and is now 2"});
  refused([](Options& o, Counter&) { o.epochs = 2; }, {"steps", "was 3, and is now 2"});
  refused([](Options& o, Counter&) { o.accumulate = 2; }, {"accumulate was 1"});
  refused([](Options& o, Counter&) { o.checkpoints.settings["corpus"] = "b"; }, {"corpus was a"});
  refused([](Options& o, Counter&) { o.checkpoints.settings = {}; }, {"a, and is now not set"});
  refused([](Options&, Counter& c) { c.slopes.push_back(1); }, {"1 batches", "now has 2"});
  refused([](Options&, Counter& c) { c.optimizer = SGD(c.params, {.clip = 2}); }, {"clip 2"});
  refused([](Options&, Counter& c) { c.params.root().param("v", {}, init::ones); }, {"has no v"});

  fill(own, 0);
  Counter counter;
  TrainOptions longer = first;
  longer.epochs = 5;
  counter.run(longer);
  CHECK(counter.value() == 5);
  CHECK(counter.optimizer.steps() == 5);
  check_close(own, {7, 7});
  CHECK(steps_in(folder / "run") == Ids{5, 4, 3});
}

TEST_CASE("no changed byte of a checkpoint goes unnoticed, and the one before it serves") {
  const TempFolder folder;
  const TrainOptions options{.epochs = 2, .checkpoints = {folder / "run"}};
  Counter().run(options);
  const fs::path newest = Checkpoint::list(folder / "run")[0];
  const std::string whole = File(newest).read_at(0, fs::file_size(newest));
  for (std::size_t at = 0; at < whole.size(); ++at) {
    std::string changed = whole;
    changed[at] ^= 1;
    INFO(at);
    CHECK_THROWS_AS(Checkpoint(folder.write("changed", changed)), Error);
  }

  change_byte(newest, whole.size() - 1);
  Counter counter;
  counter.slopes = {-10};
  counter.run(options);
  CHECK(counter.value() == 1 + 10);
  CHECK(fs::exists(newest.string() + ".damaged"));

  for (const fs::path& path : Checkpoint::list(folder / "run")) fs::resize_file(path, 100);
  check_error([&] { Counter().run(options); }, {newest.string(), "no earlier checkpoint"});
  CHECK(Checkpoint::list(folder / "run").size() == 2);
}

TEST_CASE("a later release's checkpoint is refused, and stays") {
  const TempFolder folder;
  const TrainOptions options{.checkpoints = {folder / "run"}};
  Counter().run(options);
  save_safetensors(folder / "run/step-0000000009.safetensors", {}, {{"weft.checkpoint", "2"}});
  check_error([&] { Counter().run(options); }, {"format 2", "reads format 1"});
  CHECK(Checkpoint::list(folder / "run").size() == 2);
}

TEST_CASE("a second run on the same checkpoints is refused") {
  const TempFolder folder;
  const TrainOptions options{.checkpoints = {folder / "run"}};
  const File lock = claim_folder(folder / "run");
  check_error([&] { Counter().run(options); }, {"another run"});
}

TEST_CASE("the best model is saved, and patience is counted across a stop") {
  const Values scores = {0, 5, 3, 4, 3, not_a_number, 6, 1, 0};
  for (int64_t stop = 1; stop <= 6; ++stop) {
    const TempFolder folder;
    double saved = 0;
    const auto run = [&](int64_t until, int64_t patience) {
      Counter counter;
      const auto validate = [&] {
        return Metrics{{"gain", -scores[static_cast<std::size_t>(counter.value())]}};
      };
      return counter.run(
          {.epochs = 8,
           .progress = false,
           .validation = {validate, 0, "gain", true, patience},
           .checkpoints = {folder / "run"},
           .save_model = [&] { saved = counter.value(); },
           .should_stop = [&] { return counter.value() == static_cast<double>(until); }});
    };
    run(stop, 4);
    CHECK(run(-1, 4).step == 6);
    CHECK(saved == 4);  // the later of two equals
    CHECK(run(-1, 5).step == 8);
    CHECK(saved == 8);
  }
}

TEST_CASE("a model that could not be saved after its checkpoint is saved on resuming") {
  const TempFolder folder;
  TrainOptions options{.checkpoints = {folder / "run"}, .save_model = [] { throw Error("full"); }};
  check_error([&] { Counter().run(options); }, {"full"});
  Counter counter;
  double saved = 0;
  options.save_model = [&] { saved = counter.value(); };
  counter.run(options);
  CHECK(saved == 1);
}

TEST_CASE("a step that is not finite is skipped") {
  Counter counter;
  counter.slopes = {-1, inf, not_a_number, -1};
  check_close({counter.run({}).loss}, {-0.5});
  CHECK(counter.value() == 2);
}

TEST_CASE("weights that a step has ruined push out neither the last checkpoint nor its model") {
  for (const int64_t steps : {5, 30}) {
    const TempFolder folder;
    Counter counter;
    double saved = 0;
    const auto loss_of = [&](double) { return counter.w * (counter.value() < 4 ? -1 : inf); };
    const TrainOptions options{.epochs = steps,
                               .checkpoints = {.folder = folder / "run", .keep = 1},
                               .save_model = [&] { saved = counter.value(); }};
    check_error([&] { train(counter.optimizer, counter.slopes, loss_of, options); },
                {"diverged", steps == 5 ? "step 5 to step 5" : "step 5 to step 14"});
    CHECK(steps_in(folder / "run") == Ids{3});
    CHECK(saved == 3);
  }
}

TEST_CASE("while the score stands still, a falling loss is a gain") {
  Counter counter;
  const auto validate = [&] {
    return Metrics{{"bleu", 0}, {"valid_loss", std::abs(counter.value() - 5)}};
  };
  CHECK(counter.run({.epochs = 20, .progress = false, .validation = {validate, 0, "bleu", true, 2}})
            .step == 7);
}

TEST_CASE("accumulated batches give one big batch's gradient, weighted by tokens") {
  struct Batch {
    double loss;
    int64_t tokens;
  };
  Counter counter;
  fill(detach(counter.w), 1);
  std::vector<Batch> batches = {{4, 1}, {9, 0}, {1, 3}};
  const auto loss_of = [&](const Batch& batch) { return counter.w * batch.loss; };
  const TrainState end = train(counter.optimizer, batches, loss_of, {.accumulate = 8});
  CHECK(end.step == 1);
  CHECK(end.loss == 1.75);
  CHECK(counter.value() == 1 - 1.75);

  const auto after_a_step = [](int64_t batch_tokens) {
    const Params params({.seed = 1});
    const Transformer model{params.root(), small.with({})};
    TokenBatches pairs(copy_task(20), {.tokens = batch_tokens});
    SGD optimizer(params, {.lr = 1});
    train(optimizer, pairs, [&](const PairBatch& batch) { return model.loss(batch); },
          {.accumulate = 20});
    return model.embed.weight.to_vector<double>();
  };
  check_close(after_a_step(16), after_a_step(1000));
}

TEST_CASE("checkpoints are averaged") {
  const TempFolder folder;
  Counter counter;
  counter.run({.epochs = 6, .checkpoints = {.folder = folder / "run", .keep = 4}});
  load_average(counter.params, folder / "run", 2);
  CHECK(counter.value() == 5.5);
  load_average(counter.params, folder / "run");
  CHECK(counter.value() == 4.5);
  check_error([&] { load_average(counter.params, folder / "run", 5); }, {"average 5", "has 4"});
}

TEST_SUITE_END();
