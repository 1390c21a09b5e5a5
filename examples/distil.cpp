// Distils a teacher into a small student through sparse gold. The teacher is a wide network with
// random weights; a trained model's predictions are used in just the same way.
#include <weft/weft.h>

#include <iostream>

using namespace weft;

constexpr int features = 8;
constexpr int classes = 200;

struct Classifier {
  Scope s;
  int width;
  Linear hidden{s / "hidden", features, width, {.activation = Activation::Tanh}};
  Linear output{s / "output", width, classes};
};

Tensor teacher_logits(const Classifier& teacher, const Tensor& x) {
  const NoGrad no_grad;
  return 10 * teacher.output(teacher.hidden(x));
}

/// Trains a student on the teacher's `k` likeliest classes for each example, and returns how far it
/// ends up from the teacher on other examples.
double distil(const Classifier& teacher, const Tensor& examples, const Tensor& held_out, int k) {
  const auto [best_logits, best_ids] = topk(teacher_logits(teacher, examples), k);
  const SparseTensor gold = sparse_rows(best_ids, softmax(best_logits), classes);

  const Params params({.seed = 2});
  const Classifier student{params.root(), 16};
  AdamW optimizer(params, {.lr = 0.03});
  for (int step = 0; step < 150; ++step) {
    const Linear& output = student.output;
    backward(linear_cross_entropy(student.hidden(examples), output.weight, output.bias, gold));
    optimizer.step();
  }

  const Inference inference;
  const Tensor predicted = log_softmax(student.output(student.hidden(held_out)));
  return kl_div(predicted, softmax(teacher_logits(teacher, held_out))).item<double>();
}

int main() {
  const Classifier teacher{Params({.seed = 1}).root(), 256};
  const Tensor examples = randn({1000, features});
  const Tensor held_out = randn({1000, features});
  for (const int k : {1, 16}) {
    std::cout << "from the top " << k << ": divergence " << distil(teacher, examples, held_out, k)
              << '\n';
  }
}
