#include <cmath>

#include "support/testing.h"

namespace {

struct Layers {
  Params params;
  int64_t in, out;
  Activation activation = Activation::None;
  Linear linear{params.root() / "linear", in, out, {.activation = activation}};
};

Tensor in_f64(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  const Tensor y = matmul(to(x, DType::F64), transpose(to(weight, DType::F64)));
  return to(y + to(bias, DType::F64), DType::F32);
}

double largest(const Tensor& x) { return max(abs(x)).item<double>(); }

}  // namespace

TEST_SUITE_BEGIN("device");

TEST_CASE("a laid-out matrix multiplies as a plain one does, on sizes round every edge") {
  const Inference inference;
  for (const int64_t in : {1, 3, 16, 37, 130}) {
    for (const int64_t out : {1, 17, 64, 65, 300}) {
      const Layers plain{Params(), in, out};
      const Layers served{Params({.serving = Serving::F32}), in, out};
      const Layers bytes{Params({.serving = Serving::Int8}), in, out};
      const Tensor rounded = embedding(arange(out), bytes.linear.weight);
      const Tensor half_steps = max(abs(plain.linear.weight), 1, true) / 254;
      CHECK(largest((rounded - plain.linear.weight) / half_steps) < 1.001);

      for (const int64_t rows : {1, 2, 3, 4, 5, 6, 7, 13, 70}) {
        INFO(rows, " x ", in, " x ", out);
        const Tensor x = randn({rows, in}) + 1;
        const Tensor bias = plain.linear.bias;
        CHECK(largest(served.linear(x) - in_f64(x, plain.linear.weight, bias)) < 1e-5);
        // Each element of x is off by at most half of one of at least 127 steps.
        const Tensor x_error = (max(x, 1, true) - min(x, 1, true)) / 254;
        const Tensor allowed = x_error * sum(abs(rounded), 1) + 1e-5;
        CHECK(largest((bytes.linear(x) - in_f64(x, rounded, bias)) / allowed) < 1);
      }
    }
  }
}

TEST_CASE("int8 sums are exact, also of the largest bytes") {
  const Params params({.serving = Serving::Int8});
  const Tensor weight = params.root().matrix("weight", {2, 4001}, [](const Shape& shape, auto) {
    return expand(f32({127, -127}, {2, 1}), shape);
  });
  const Tensor x = concat({zeros({1, 1}), ones({1, 4000})}, 1);
  check_close(linear(x, weight), {127 * 4000, -127 * 4000});
}

TEST_CASE("a laid-out product's rows depend neither on each other nor on the threads") {
  const Tensor x = randn({45, 200});
  for (const Serving serving : {Serving::F32, Serving::Int8}) {
    const Layers layers{Params({.serving = serving}), 200, 333, Activation::Gelu};
    const Tensor whole = layers.linear(x);
    check_close(whole,
                gelu(linear(x, layers.linear.weight, layers.linear.bias)).to_vector<double>());
    for (const int count : {1, 3, 8}) {
      const UseThreads threads(count);
      CHECK(largest(layers.linear(x) - whole) == 0);
      CHECK(largest(layers.linear(select(x, 0, 7)) - select(whole, 0, 7)) == 0);
    }
  }
}

TEST_CASE("int8 passes on NaN and infinity, and takes rows that are constant") {
  const Layers layers{Params({.serving = Serving::Int8}), 2, 1};
  const Values y =
      layers.linear(f32({not_a_number, 1, 1, inf, 0, 0, 3, 3}, {4, 2})).to_vector<double>();
  const double bias = layers.linear.bias.item<double>();
  check_close(
      y, {not_a_number, not_a_number, bias, 3 * sum(layers.linear.weight).item<double>() + bias});
}

TEST_CASE("other ops see a laid-out matrix's values, and linear sees their changes") {
  const Layers plain{Params(), 5, 70};
  const Layers served{Params({.serving = Serving::F32}), 5, 70};
  const Tensor weight = served.linear.weight;
  CHECK_FALSE(weight.requires_grad());
  CHECK(weight.to_vector<float>() == plain.linear.weight.to_vector<float>());
  check_error([&] { embedding(ids({70}), weight); }, {"embedding", "70"});

  const Tensor x = ones({1, 5}).require_grad();
  backward(sum(served.linear(x)));
  check_close(x.grad(), sum(weight, 0).to_vector<double>(), 1e-5);
  fill(weight, 2);
  check_close(linear(detach(x), weight), Values(70, 10));
}

TEST_CASE("an int8 file gives the same results, and opens for training too") {
  const TempFolder folder;
  const auto path = folder / "int8.safetensors";
  const auto attention_of = [](const Params& params) {
    return MultiheadAttention{params.root(), 130, 2};
  };
  const Params params({.seed = 5, .serving = Serving::Int8});
  const MultiheadAttention first = attention_of(params);
  save(params, path);
  CHECK(std::filesystem::file_size(path) < 1.1 * static_cast<double>(params.numel()));

  const Tensor x = randn({2, 3, 130});
  CHECK(largest(attention_of(Params::open(path, {.serving = Serving::AsStored}))(x) - first(x)) ==
        0);
  const Params others({.serving = Serving::AsStored});
  const MultiheadAttention loaded = attention_of(others);
  load(others, path);
  CHECK(largest(loaded(x) - first(x)) == 0);
  for (const Serving serving : {Serving::Off, Serving::F32}) {
    const MultiheadAttention widened = attention_of(Params::open(path, {.serving = serving}));
    CHECK(largest(widened.k_proj.weight - first.k_proj.weight) == 0);
    CHECK(largest(widened(x) - first(x)) > 0);
  }

  NamedTensors tensors = load_safetensors(path);
  tensors.erase("k_proj.weight_scales");
  save_safetensors(path, tensors, {}, {"k_proj.weight"});
  check_error([&] { Params::open(path); }, {"int8.safetensors", "k_proj.weight_scales"});
  check_error([] { Params({.dtype = DType::BF16, .serving = Serving::Int8}); }, {"int8", "bf16"});
}

TEST_CASE("a served file must fit, and hold numbers") {
  const TempFolder folder;
  const auto path = folder / "layer.safetensors";
  for (const Serving serving : {Serving::F32, Serving::Int8}) {
    const auto use = [&](const Values& weight, const Values& bias, bool has_bias) {
      save_safetensors(path, {{"weight", f32(weight, {1, 2})}, {"bias", f32(bias, {1})}});
      Linear{Params::open(path, {.serving = serving}).root(), 2, 1, {has_bias}}(ones({2}));
    };
    use({1, 2}, {-inf}, true);
    check_error([&] { use({1, 2}, {0}, false); }, {"bias is unused"});
    check_error([&] { use({1, inf}, {0}, true); }, {"layer.safetensors", "weight", "not finite"});
    check_error([&] { use({1, 2}, {not_a_number}, true); }, {"layer.safetensors", "bias"});
  }
}

TEST_SUITE_END();
