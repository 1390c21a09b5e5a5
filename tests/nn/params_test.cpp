#include "support/testing.h"

namespace {

struct Block {
  Scope s;
  int64_t d;
  LayerNorm norm{s / "norm", d};
  Linear up{s / "up", d, 4 * d}, down{s / "down", 4 * d, d};
  Tensor gate = s.param("gate", {d}, init::ones);
  Tensor operator()(const Tensor& x) const { return x + gate * down(gelu(up(norm(x)))); }
};

struct Net {
  Scope s;
  int vocab, d, depth;
  Embedding embed{s / "embed", vocab, d};
  std::vector<Block> blocks = repeat<Block>(s / "blocks", depth, d);
  Tensor output = s.tie("output.weight", embed.weight);
  Values run() const {
    return linear(blocks.back()(embed(ids({1, 2}))), output).to_vector<double>();
  }
};

}  // namespace

TEST_SUITE_BEGIN("nn");

TEST_CASE("parameters are named by their scopes, and seeded by their names") {
  const Params params({.seed = 1});
  const Net net{params.root(), 5, 4, 2};
  CHECK(params.named().at("blocks.1.up.weight").is(net.blocks[1].up.weight));
  CHECK(params.named().size() == 15);
  check_error([&] { params.root().param("embed.weight", {1}, init::ones); },
              {"embed.weight", "already"});

  const auto alone = [](std::uint64_t seed) {
    return Linear{Params({.seed = seed}).root() / "blocks.1.up", 4, 16}.weight.to_vector<float>();
  };
  CHECK(alone(1) == net.blocks[1].up.weight.to_vector<float>());
  CHECK(alone(1) != net.blocks[0].up.weight.to_vector<float>());
  CHECK(alone(1) != alone(2));
}

TEST_CASE("saving, opening and loading") {
  const TempFolder folder;
  const auto path = folder / "net.safetensors";
  const Params params({.seed = 1});
  const Net net{params.root(), 5, 4, 2};
  save(params, path);

  SUBCASE("gives the same model") {
    CHECK(Net{Params::open(path).root(), 5, 4, 2}.run() == net.run());
    const Params other({.seed = 2});
    const Net second{other.root(), 5, 4, 2};
    CHECK(second.run() != net.run());
    load(other, path);
    CHECK(second.run() == net.run());
  }
  SUBCASE("lists everything that does not fit, at the first use") {
    const Net deeper{Params::open(path).root(), 6, 4, 3};
    check_error([&] { deeper.run(); }, {"blocks.2.gate is missing", "blocks.2.up.bias is missing",
                                        "embed.weight is [5, 4], not [6, 4]"});
    check_error([&] { Net{Params::open(path).root(), 5, 4, 1}.run(); },
                {"blocks.1.gate is unused"});
  }
  SUBCASE("changes nothing if the file does not fit") {
    const Params other({.seed = 2});
    const Net shallow{other.root(), 5, 4, 1};
    const Values before = shallow.run();
    check_error([&] { load(other, path); }, {"is unused"});
    CHECK(shallow.run() == before);
  }
  SUBCASE("takes a tied weight under either name or both, if they agree") {
    std::map<std::string, Tensor> tensors = params.named();
    const auto reopened = [&] {
      save_safetensors(path, tensors);
      return Net{Params::open(path).root(), 5, 4, 2}.run();
    };
    tensors["output.weight"] = zeros({5, 4});
    check_error(reopened, {"tied but differ"});
    tensors["output.weight"] = net.output;
    CHECK(reopened() == net.run());
    tensors.erase("embed.weight");
    CHECK(reopened() == net.run());
  }
}

TEST_CASE("attention's projections are stored packed, and load packed or apart") {
  const TempFolder folder;
  const Params params({.seed = 1});
  const MultiheadAttention original{params.root(), 4, 2};
  const Tensor x = randn({1, 3, 4});
  const auto reopened = [&](const char* name) {
    return MultiheadAttention{Params::open(folder / name).root(), 4, 2}(x).to_vector<double>();
  };
  save(params, folder / "packed");
  auto stored = load_safetensors(folder / "packed");
  CHECK(stored.size() == 4);
  check_close(slice(stored.at("in_proj_weight"), 0, 4, 8),
              original.k_proj.weight.to_vector<double>(), 0);
  CHECK(reopened("packed") == original(x).to_vector<double>());
  save_safetensors(folder / "apart", params.named());
  CHECK(reopened("apart") == original(x).to_vector<double>());
  stored["in_proj_bias"] = zeros({8});
  save_safetensors(folder / "short", stored);
  check_error([&] { reopened("short"); }, {"in_proj_bias is [8], not [12]"});
}

TEST_SUITE_END();
