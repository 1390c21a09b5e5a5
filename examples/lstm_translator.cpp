// An LSTM translator with attention (Luong et al., 2015). It is only a model: Weft trains it and
// searches with it.
// Usage: weft-lstm-translator TRAIN.en TRAIN.de EPOCHS < test.en > test.de
#include <weft/weft.h>

#include <cstdlib>
#include <iostream>

using namespace weft;

struct LstmTranslator {
  Scope s;
  int64_t vocab, width;
  Embedding embed{s / "embed", vocab, width};
  LSTM encoder{s / "encoder", width, width / 2, {.bidirectional = true}};
  LSTM decoder{s / "decoder", width, width};
  Linear query{s / "query", width, width, {.bias = false}};
  Linear combine{s / "combine", 2 * width, width, {.activation = Activation::Tanh}};

  struct State {
    Tensor memory, lengths;  // of the source, with a row for each hypothesis
    RecurrentState decoder{};
  };

  Tensor words(const Tensor& ids) const { return dropout(embed(ids) * std::sqrt(width), 0.2); }

  /// [batch, positions] ids to [batch, positions, width]
  Tensor decode(State& state, const Tensor& ids) const {
    const auto [hidden, after] = decoder(words(ids), state.decoder);
    state.decoder = after;
    const Tensor context = attention(unsqueeze(query(hidden), 1), state.memory, state.memory,
                                     {.key_lengths = state.lengths});
    return combine(dropout(concat({squeeze(context, 1), hidden}, -1), 0.2));
  }

  Tensor loss(const PairBatch& batch) const {
    State state = start(batch.source);
    return linear_cross_entropy(decode(state, batch.target), embed.weight, batch.gold,
                                {.smoothing = 0.1});
  }

  // These three are what beam_search calls.

  State start(const PaddedIds& source) const {
    return {unsqueeze(encoder(words(source.ids), {}, source.lengths).output, 1), source.lengths};
  }

  Tensor step(State& state, const Tensor& tokens) const {
    return linear(squeeze(decode(state, unsqueeze(tokens, 1)), 1), embed.weight);
  }

  static void reorder(State& state, std::span<const int64_t> parents) {
    const Tensor rows = from_values<int64_t>({parents.begin(), parents.end()}, {ssize(parents)});
    state = {index_select(state.memory, 0, rows), index_select(state.lengths, 0, rows),
             state.decoder.selected(rows)};
  }
};

int main(int argc, char** argv) try {
  const int64_t epochs = argc == 4 ? std::strtol(argv[3], nullptr, 10) : 0;
  if (epochs < 1) throw Error("usage: weft-lstm-translator SOURCE TARGET EPOCHS < text");
  const ParallelText text = ParallelText::read({argv[1], argv[2]});
  std::vector<std::string> lines = text.sources;
  lines.append_range(text.targets);
  const Vocabulary vocabulary = Vocabulary::train(lines, 8000);
  TokenBatches batches(text.encode(vocabulary, 100), {.tokens = 1024});

  const Params params;
  const LstmTranslator model{params.root(), vocabulary.size(), 256};
  AdamW optimizer(params, {.lr = inverse_sqrt(3e-3, 300), .clip = 1});
  train(optimizer, batches, [&](const PairBatch& batch) { return model.loss(batch); },
        {.epochs = epochs});

  const SearchOptions search{.beam = 4, .banned = {vocabulary.byte_id('\n')}};
  LineReader input(File::standard_input());
  while (const auto line = input.next()) {
    const std::vector<Ids> source = {vocabulary.encode(*line)};
    const auto found = beam_search(model, pad_sources(source), {2 * ssize(source[0]) + 16}, search);
    std::cout << vocabulary.decode(found[0][0].ids) << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
