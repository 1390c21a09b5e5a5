#include <weft/format.h>
#include <weft/weft.h>

// Learns exclusive or, and touches each library that Weft links.
int main() {
  using namespace weft;
  const Tensor x = from_values<float>({0, 0, 0, 1, 1, 0, 1, 1}, {4, 2});
  const Tensor labels = from_values<int64_t>({0, 1, 1, 0}, {4});
  const Params params;
  const Scope s = params.root();
  const Sequential model{Linear{s / 0, 2, 16}, gelu, Linear{s / 2, 16, 2}};
  AdamW optimizer(params, {.lr = 0.05});
  for (int step = 0; step < 200; ++step) {
    backward(cross_entropy(model(x), labels));
    optimizer.step();
  }

  const Vocabulary vocabulary = Vocabulary::train({"a b c d"}, 300);
  const std::string text = vocabulary.decode(vocabulary.encode("a b c d"));
  fmt::print("{} {:.0f}\n", squeeze(topk(model(x), 1).indices, 1),
             corpus_bleu({text}, {text}).score);
}
