#include "support/testing.h"

namespace {

struct Block {
  Scope s;
  int d;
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

std::string with_length(const std::string& header) {
  std::string length(8, '\0');
  length[0] = static_cast<char>(header.size());
  return length + header;
}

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

TEST_CASE("safetensors: a header that leaves the data unaligned") {
  const TempFolder folder;
  std::string header = R"({"w":{"dtype":"F32","shape":[2],"data_offsets":[0,8]}})";
  header.resize(61, ' ');
  const std::string data("\0\0\x80\x3f\0\0\0\x40", 8);
  check_close(SafetensorsFile(folder.write("w", with_length(header) + data)).read("w"), {1, 2}, 0);
}

TEST_CASE("safetensors: dtypes, views and metadata come back") {
  const TempFolder folder;
  save_safetensors(folder / "f",
                   {{"ids", transpose(reshape(arange(4), {2, 2}))}, {"none", zeros({0, 3})}},
                   {{"note", "a \"b\""}});
  const SafetensorsFile file(folder / "f");
  CHECK(file.read("ids").dtype() == DType::I64);
  check_close(file.read("ids"), {0, 2, 1, 3}, 0);
  CHECK(file.read("none").shape() == Shape{0, 3});
  CHECK(file.metadata().at("note") == "a \"b\"");
}

TEST_CASE("safetensors: damage is an error that names the file") {
  const TempFolder folder;
  const auto rejects = [&](const std::string& contents, const std::string& cause) {
    check_error([&] { SafetensorsFile(folder.write("bad.st", contents)).read("w"); },
                {"bad.st", cause});
  };
  const auto entry = [](const std::string& dtype, const std::string& shape) {
    return with_length(R"({"w":{"dtype":")" + dtype + R"(","shape":)" + shape +
                       R"(,"data_offsets":[0,4]}})");
  };
  rejects("", "only 0 bytes");
  rejects("this is only text", "claims a header");
  rejects(with_length("{broken"), "parse error");
  rejects(with_length("[[[[[[[[]]]]]]]]"), "nests");
  rejects(entry("F32", "[1]") + "12", "cut short");
  rejects(entry("F32", "[2]") + "1234", "do not fill");
  rejects(entry("F32", "[-1]") + "1234", "negative");
  rejects(entry("U8", "[4]") + "1234", "U8");
  check_error([&] { SafetensorsFile(folder / "absent"); }, {"absent", "No such file"});
}

TEST_CASE("a write that fails leaves the old file") {
  const TempFolder folder;
  const auto path = folder.write("kept", "old");
  const auto fail_midway = [](const File& file) {
    file.write("new");
    throw Error("disk full");
  };
  check_error([&] { File::replace(path, fail_midway); }, {"disk full"});
  CHECK(read_lines(path) == std::vector<std::string>{"old"});
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 1);
}

TEST_SUITE_END();
