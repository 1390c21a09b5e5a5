// Teaches one attention layer to write eight digits backwards.
#include <weft/weft.h>

#include <iostream>

using namespace weft;

struct Net {
  Scope s;
  int vocab, length, width;
  Embedding embed{s / "embed", vocab, width};
  Tensor positions = s.param("positions", {length, width}, init::normal(0.2));
  LayerNorm norm{s / "norm", width};
  MultiheadAttention attend{s / "attend", width, 4};
  Linear classify{s / "classify", width, vocab};

  Tensor operator()(const Tensor& ids) const {
    const Tensor x = embed(ids) + positions;
    return classify(x + attend(norm(x)));
  }
};

int main() {
  const Params params({.seed = 1});
  const Net net{params.root(), 10, 8, 32};
  AdamW optimizer(params, {.lr = inverse_sqrt(1e-2, 50), .clip = 1});
  const Tensor backwards = from_values<int64_t>({7, 6, 5, 4, 3, 2, 1, 0}, {8});

  for (int step = 1; step <= 300; ++step) {
    const Tensor digits = to(rand({64, 8}) * 10, DType::I64);
    const Tensor loss = cross_entropy(net(digits), index_select(digits, 1, backwards));
    backward(loss);
    optimizer.step();
    if (step % 100 == 0) std::cout << "step " << step << ": loss " << loss.item<float>() << '\n';
  }

  const Inference inference;
  const Tensor logits = net(from_values<int64_t>({3, 1, 4, 1, 5, 9, 2, 6}, {1, 8}));
  std::cout << argmax(logits, -1) << '\n';
}
