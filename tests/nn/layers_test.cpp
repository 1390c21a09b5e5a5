// tests/parity/ compares these with PyTorch. Here is what needs no peer.
#include "support/testing.h"

TEST_SUITE_BEGIN("nn");

TEST_CASE("a padded batch gives each row what it gets alone, in both directions") {
  const Params params;
  const RecurrentOptions options{.layers = 2, .bidirectional = true};
  const Tensor x = randn({2, 5, 3});
  const auto check = [&](const Recurrent& layer) {
    const auto [together, state] = layer(x, {}, ids({5, 2}));
    const auto [alone, own_state] = layer(slice(slice(x, 0, 1, 2), 1, 0, 2));
    check_close(select(together, 0, 1), pad(alone, {0, 0, 0, 3}).to_vector<double>());
    check_close(state.selected(ids({1})).h, own_state.h.to_vector<double>());
  };
  check(LSTM{params.root() / "lstm", 3, 4, options});
  check(GRU{params.root() / "gru", 3, 4, options});
  CHECK(params.named().at("lstm.weight_ih_l1_reverse").shape() == Shape{16, 8});
}

TEST_CASE("an LSTM goes on from its state, and checks it") {
  const Params params;
  const LSTM lstm{params.root(), 3, 4, {.layers = 2}};
  const Tensor x = randn({2, 5, 3});
  const RecurrentState middle = lstm(slice(x, 1, 0, 3)).state;
  check_close(lstm(slice(x, 1, 3, 5), middle).output,
              slice(lstm(x).output, 1, 3, 5).to_vector<double>());
  check_error([&] { lstm(slice(x, 0, 0, 1), middle); }, {"LSTM", "[2, 1, 4]", "[2, 2, 4]"});
  check_error([&] { lstm(x, {}, ids({6, 1})); }, {"length"});
}

TEST_CASE("cached attention gives what the whole sequence does") {
  const Params params;
  const GroupedQueryAttention layer{params.root(), 16, 4, 2};
  const Tensor table = sinusoidal_positions(20, layer.depth);
  const Tensor x = randn({2, 20, 16});
  const Values whole = layer(x, {table}).to_vector<double>();
  for (const bool linked : {false, true}) {
    const UseModes modes({.grad_enabled = linked, .training = false});
    KeyValueCache cache;
    Tensors outputs;
    for (const Tensor& part : split(x, {3, 1, 1, 2, 1, 9, 1, 1, 1}, 1))
      outputs.push_back(layer(part, {table, &cache}));
    check_close(concat(outputs, 1), whole, 1e-5);
    if (linked) CHECK_NOTHROW(backward(sum(concat(outputs, 1))));
    check_error([&] { layer(slice(x, 1, 0, 1), {table, &cache}); }, {"21 positions", "20"});
  }
}

TEST_CASE("attention's weights are those that the fused kernel uses, under every mask") {
  const MultiheadAttention layer{Params().root(), 6, 2};
  const Tensor x = randn({3, 4, 6});
  const KeysValues memory = layer.project(randn({3, 5, 6}));
  for (const AttentionOptions& options :
       std::vector<AttentionOptions>{{.causal = true},
                                     {.key_lengths = ids({5, 0, 2})},
                                     {.mask = randn({4, 5}) > 0},
                                     {true, ids({3, 5, 1}), randn({2, 1, 5}), 0.9}}) {
    check_close(
        layer.out_proj(merge_heads(matmul(layer.weights(x, memory, options), memory.values))),
        layer.attend(x, memory, options).to_vector<double>());
  }
  check_error([&] { layer.weights(x, memory, {.mask = zeros({2, 3, 2, 4, 5})}); },
              {"mask", "[3, 2, 4, 5]"});
  check_error([&] { layer.weights(x, memory, {.key_lengths = ids({1, 6, 1})}); }, {"key length"});
}

TEST_CASE("copies of a cache part ways, and it reorders and forgets") {
  const NoGrad no_grad;
  const auto step = [](double first, double second) {
    const Tensor x = f32({first, second}, {2, 1, 1, 1});
    return KeysValues{x, -x};
  };
  KeyValueCache cache;
  cache.append(step(1, 2));
  const Tensor before = cache.append(step(3, 4)).keys;
  KeyValueCache fork = cache;
  CHECK(cache.append(step(5, 6)).keys.bytes() == before.bytes());
  check_close(fork.append(step(7, 8)).keys, {1, 3, 7, 2, 4, 8}, 0);
  check_close(cache.contents().keys, {1, 3, 5, 2, 4, 6}, 0);
  cache.reorder(ids({1, 1}));
  cache.truncate(2);
  check_close(cache.append(step(9, 0)).values, {-2, -4, -9, -2, -4, 0}, 0);
  check_error([&] { cache.append({zeros({1, 1, 1, 1}), zeros({1, 1, 1, 1})}); },
              {"KeyValueCache", "[1, 1, 1, 1]"});
}

TEST_CASE("a cache keeps its own copy of a buffer that the caller reuses") {
  KeyValueCache cache;
  const Tensor buffer = empty({1, 1, 1, 1});
  for (const double value : {1, 2, 3}) {
    fill(buffer, value);
    cache.append({buffer, buffer});
  }
  check_close(cache.contents().keys, {1, 2, 3});
}

TEST_CASE("Sequential runs layers and functions in turn") {
  const Params params;
  const Scope s = params.root();
  const Sequential net{Linear{s / 0, 2, 3}, relu, Dropout{0}, Linear{s / 3, 3, 1, {.bias = false}}};
  const auto& named = params.named();
  const Tensor x = randn({4, 2});
  check_close(
      net(x),
      linear(relu(linear(x, named.at("0.weight"), named.at("0.bias"))), named.at("3.weight"))
          .to_vector<double>(),
      0);
}

TEST_SUITE_END();
