// Runs the code of docs/tutorial.md. It comes first, to show that its own includes are enough.
#include "tutorial_code.h"

#include <cmath>
#include <fstream>
#include <sstream>

#include "support/testing.h"

namespace {

std::string output_of(const std::function<void()>& action) {
  struct Redirect {
    std::ostringstream text;
    std::streambuf* outer = std::cout.rdbuf(text.rdbuf());
    ~Redirect() { std::cout.rdbuf(outer); }
  };
  const Redirect redirect;
  action();
  return redirect.text.str();
}

/// One of the page's text blocks is exactly what `action` prints.
void check_output_is_shown(const std::function<void()>& action) {
  std::ostringstream page;
  page << std::ifstream(WEFT_TUTORIAL).rdbuf();
  const std::string printed = output_of(action);
  const bool is_shown = page.str().contains("```text\n" + printed + "```\n");
  CHECK_MESSAGE(is_shown, printed);
}

/// The tutorial's training run, made once for all the tests.
struct Trained {
  TempFolder folder;
  std::filesystem::path path = folder / "model.safetensors";
  double loss = 0;

  Trained() {
    manual_seed(0);
    output_of([&] { loss = train_and_save(path); });
  }
  MiniLlama open() const { return {Params::open(path).root(), {}}; }
};

const Trained& trained() {
  static const Trained run;
  return run;
}

Values values_of(const Tensor& x) { return x.to_vector<double>(); }

}  // namespace

TEST_SUITE_BEGIN("docs");

TEST_CASE("the small examples print what the page shows") {
  check_output_is_shown(tensors);
  check_output_is_shown(gradients);
  check_output_is_shown(find_nan);
}

TEST_CASE("the custom log-softmax has the built-in one's values and gradients") {
  check_my_log_softmax();

  const Tensor x = (randn({2, 3, 7}) * 3 + 200).require_grad();  // exp overflows unless shifted
  const Tensor dy = randn(x.shape());
  const Tensor own = my_log_softmax(x);
  const Tensor built_in = log_softmax(x);
  CHECK(own.link()->name() == "my_log_softmax");
  check_close(own, values_of(built_in), 1e-5);
  check_close(grad(own, {x}, dy)[0], values_of(grad(built_in, {x}, dy)[0]), 1e-5);
}

TEST_CASE("the language model learns to reverse digits that it has not seen") {
  CHECK(trained().loss < 0.05);
  check_output_is_shown([] { answer(trained().path); });

  manual_seed(1);
  const Batch batch = reversals(1, 200)[0];
  CHECK(MiniLlama{Params().root(), {}}.loss(batch).item<double>() > 2);
  const Tensor written = generate(trained().open(), slice(batch.ids, 1, 0, 7), 6);
  const Tensor is_right = min(written == flip(slice(batch.ids, 1, 0, 6), 1), 1);
  CHECK(mean(is_right).item<double>() > 0.95);
}

TEST_CASE("caches give the states of a whole pass") {
  const Inference inference;
  const MiniLlama model = trained().open();
  const Tensor tokens = reversals(1, 3)[0].ids;
  std::vector<KeyValueCache> caches(model.blocks.size());
  Tensors parts;
  for (const Tensor& part : split(tokens, {7, 1, 1, 3}, 1))
    parts.push_back(model.states(part, caches));
  check_close(concat(parts, 1), values_of(model.states(tokens)), 1e-4);
}

TEST_CASE("fine-tuning leaves the embedding, and moves the first block a tenth as far") {
  const auto before = load_safetensors(trained().path);
  Batch batch = reversals(1)[0];
  batch.gold = batch.ids;  // another task, so that the gradients are far above Adam's epsilon
  const Params tuned = fine_tune(trained().path, {batch});
  const auto moved = [&](const std::string& name) {
    return max(abs(tuned.named().at(name) - before.at(name))).item<double>();
  };
  // Adam's first step is as long as the rate.
  CHECK(moved("embed.weight") == 0);
  CHECK(std::abs(moved("blocks.0.attend.q_proj.weight") / 1e-4 - 1) < 0.05);
  CHECK(std::abs(moved("blocks.1.attend.q_proj.weight") / 1e-3 - 1) < 0.05);
}

TEST_CASE("the large model is sized on the meta device") {
  constexpr int64_t width = 4096;
  constexpr int64_t block = width * (2 * width + 2 * (width / 4) + int64_t{3} * 14336 + 2);
  const Summary summary = size_up();
  CHECK(summary.parameters == 32 * block + 32000 * width + width);
  CHECK(summary.peak_bytes >= sizeof(float) * summary.parameters);  // the gradients alone
}

TEST_CASE("the profile and the drawing name the model's ops and parameters") {
  std::ostringstream timings;
  std::ostringstream drawing;
  inspect(timings, drawing);
  CHECK(timings.str().contains("attention backward"));
  CHECK(drawing.str().contains("blocks.0.attend.q_proj.weight"));
}

TEST_CASE("pulses give each token's loss, and the blocks are refused") {
  const MiniLlama model{Params().root(), {}};
  const Batch batch = reversals(1, 3)[0];
  const Tensor whole = cross_entropy(model.logits(model.states(batch.ids)), batch.gold,
                                     {.reduction = Reduction::None});
  check_close(token_losses(model, batch), values_of(whole), 1e-5);

  const auto states = [&](const Tensor& tokens) { return model.states(tokens); };
  check_error([&] { in_pulses(states, batch.ids, 1, 4); }, {"cannot stream", "rotary"});
}

TEST_SUITE_END();
