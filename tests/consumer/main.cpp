#include <weft/format.h>
#include <weft/weft.h>

// Touches each library that Weft links.
int main() {
  using namespace weft;
  const Tensor x = from_values<float>({0, 1, 2}, {1, 3});
  const Tensor loss = linear_cross_entropy(x, ones({4, 3}), from_values<int64_t>({0}, {1}));
  const Vocabulary vocabulary = Vocabulary::train({"a b c d"}, 300);
  const std::string text = vocabulary.decode(vocabulary.encode("a b c d"));
  fmt::print("{} {:.0f}\n", loss, corpus_bleu({text}, {text}).score);
}
