// Trains for 20 steps without dropout, and records all that PyTorch needs to do the same.
// Usage: weft-parity FILE
#include <weft/weft.h>

#include <random>

using namespace weft;

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const TranslationRecipe recipe{.model = {.dropout = 0}, .lr = 1e-3, .warmup = 5};
  const Params params({.seed = 1});
  const Transformer model{params.root(), recipe.model};
  AdamW optimizer(params, recipe.optimizer());

  std::map<std::string, Tensor> recorded;
  for (const auto& [name, weight] : params.named())
    recorded["weight/" + name] = clone(detach(weight));
  std::mt19937 random(1);
  const auto sentence = [&] {
    Ids ids(1 + random() % 40);
    for (int64_t& id : ids) id = 3 + static_cast<int64_t>(random() % 300);
    return ids;
  };
  for (int step = 0; step < 20; ++step) {
    std::vector<IdPair> pairs(37);
    for (IdPair& pair : pairs) pair = {sentence(), sentence()};
    const PairBatch batch = make_batch(pairs);
    const Tensor loss = model.loss(batch, recipe.smoothing);
    backward(loss);
    for (const auto& [name, weight] : params.named())
      recorded.emplace("first_gradient/" + name, weight.grad());
    optimizer.step();

    const std::string prefix = std::to_string(step);
    recorded.insert({{prefix + "/source", batch.source.ids},
                     {prefix + "/lengths", batch.source.lengths},
                     {prefix + "/target", batch.target},
                     {prefix + "/gold", batch.gold},
                     {prefix + "/loss", loss}});
  }
  save_safetensors(argv[1], recorded);
}
