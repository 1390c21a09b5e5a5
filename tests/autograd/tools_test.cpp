// Custom gradients, hooks, retained graphs, recomputation, and the tools that watch ops.
#include <nlohmann/json.hpp>

#include "support/copy_task.h"

namespace {

bool has(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

Tensor doubled(const Tensors& x, Tensors&) { return x[0] * 2; }

}  // namespace

TEST_SUITE_BEGIN("autograd");

TEST_CASE("a custom gradient is checked") {
  const Tensor x = ones({2}).require_grad();
  const auto with = [&](const CustomBackward& gradients) {
    backward(sum(custom_op("mine", {x}, doubled, gradients)));
  };
  check_error([&] { with([](auto&, auto&) { return Tensors{}; }); }, {"mine", "0 gradients for 1"});
  check_error([&] { with([](auto&, auto&) { return Tensors{ones({3})}; }); },
              {"mine", "[3]", "[2]"});
  check_error(
      [&] { custom_op("mine", {ones({2})}, [&](auto& in, auto&) { return in[0] * x; }, {}); },
      {"mine", "not among its inputs"});
  check_error(
      [&] {
        custom_op("mine", {x},
                  [](auto& in, auto&) {
                    fill(in[0], 1);
                    return in[0];
                  },
                  {});
      },
      {"mine", "in place"});
  with([](auto&, auto&) { return Tensors(1); });
  CHECK_FALSE(x.grad().defined());

  const Tensor factor = ones({2});
  const Tensor y = custom_op(
      "mine", {x},
      [&](auto& in, auto& saved) {
        saved = {factor};
        return in[0];
      },
      [](auto& dy, auto&) { return Tensors{dy}; });
  CHECK(x.link() == nullptr);
  fill(factor, 2);
  check_error([&] { backward(sum(y)); }, {"mine", "changed in place"});
}

TEST_CASE("a hook sees a whole pass's gradient once, and may replace it") {
  const Tensor x = full({2}, 3).require_grad();
  const Tensor y = x * x;
  Values seen;
  const auto watch = [&](const Tensor& gradient) {
    seen.push_back(gradient.to_vector<double>()[0]);
    return Tensor();
  };
  add_gradient_hook(y, watch);
  const HookHandle tenfold =
      add_gradient_hook(y, [](const Tensor& gradient) { return gradient * 10; });
  add_gradient_hook(x, watch);
  backward(sum(y + y + x), {.retain_graph = true});
  tenfold.remove();
  backward(sum(y), {.retain_graph = true});
  check_close(seen, {2, 121, 1, 6});
  check_close(x.grad(), {127, 127});

  add_gradient_hook(x, [](const Tensor& gradient) { return sum(gradient); });
  check_error([&] { backward(sum(y)); }, {"hook", "[2]", "[]"});
}

TEST_CASE("a hook on a softmax sees the gradient that fusion leaves out") {
  const Tensor x = zeros({1, 2}).require_grad();
  const Tensor y = log_softmax(x);
  add_gradient_hook(y, [](const Tensor& gradient) {
    check_close(gradient, {-1, 0});
    return gradient * 2;
  });
  backward(nll_loss(y, ids({0})));
  check_close(x.grad(), {-1, 1});
}

TEST_CASE("a retained graph gives the same gradients each time, through the fused losses too") {
  const SmallModel net{Params()};
  const Tensor logits = linear(randn({3, small.width}), net.model.embed.weight);
  const Tensor gold = ids({1, 2, 3});
  const Tensor loss = 3 * (net.model.loss(make_batch(copy_task(5))) + cross_entropy(logits, gold) +
                           nll_loss(log_softmax(logits), gold));
  const auto gradient = [&](bool retain) {
    return grad(loss, {net.model.embed.weight}, {.retain_graph = retain})[0].to_vector<double>();
  };
  const Values first = gradient(true);
  CHECK(gradient(true) == first);
  CHECK(gradient(false) == first);
  check_error([&] { gradient(false); }, {"retain_graph"});
}

TEST_CASE("a second derivative is an error, also as one term among others") {
  const Tensor x = full({}, 3).require_grad();
  const Tensor slope = grad(x * x * x, {x})[0];
  check_error([&] { grad(slope, {x}); }, {"second derivative"});
  check_error([&] { backward(x + slope * slope); }, {"second derivative"});
  x.clear_grad();
  backward(x * detach(slope));
  check_close(x.grad(), {27});
  check_error([&] { backward(x.grad()); }, {"second derivative"});
}

TEST_CASE("a recomputed block gives the same gradients and masks in less memory") {
  const Params params;
  const FeedForward feed{params.root(), 16, 256};
  const auto block = [&](const Tensor& x, double rate) {
    return x + dropout(feed(dropout(x, rate)), rate);
  };
  const Tensor input = randn({64, 16}).require_grad();
  const auto outcome = [&](bool recomputed) {
    const MemoryPool pool;
    const UsePool use(pool);
    const RandomScope random({.seed = 1});
    Tensor x = input;
    for (int depth = 0; depth < 12; ++depth)
      x = recomputed ? recompute(block, x, 0.3) : block(x, 0.3);
    const Tensor between = rand({2});
    const Tensor loss = sum(x);
    const Inference elsewhere;
    const Tensors gradients = grad(loss, {input, feed.up.weight});
    return std::pair(concat({flatten(gradients[0]), flatten(gradients[1]), between, rand({2})})
                         .to_vector<double>(),
                     pool.stats().peak_in_use);
  };
  const auto [plain, plain_bytes] = outcome(false);
  const auto [again, again_bytes] = outcome(true);
  CHECK(again == plain);
  CHECK(again_bytes < plain_bytes / 2);
}

TEST_CASE("a recomputed block whose sources have changed is an error") {
  const Tensor x = ones({2}).require_grad();
  Tensor shift = ones({2});
  const Tensor y = recompute([&](const Tensor& in) { return exp(in + shift); }, x);
  SUBCASE("in place") {
    fill(shift, 2);
    check_error([&] { backward(sum(y)); }, {"add", "changed in place"});
  }
  SUBCASE("for another tensor") {
    shift = zeros({2});
    check_error([&] { backward(sum(y)); }, {"add", "replaced"});
  }
}

TEST_CASE("recomputed blocks nest, and a long chain of them is freed without recursion") {
  const Tensor x = full({}, 0.5).require_grad();
  backward(recompute([](const Tensor& in) { return sin(recompute(weft::exp, in)); }, x));
  check_close(x.grad(), {std::cos(std::exp(0.5)) * std::exp(0.5)});

  const UseDevice use(Device::meta());
  Tensor y = ones({}).require_grad();
  for (int i = 0; i < 50'000; ++i) y = recompute(weft::tanh, y);
  const std::weak_ptr<XLink> link = y.link();
  y = {};
  CHECK(link.expired());
}

TEST_CASE("writing with a gradient outdates the storage's other views") {
  const Tensor x = ones({2}).require_grad();
  const Tensor whole = zeros({4});
  copy_into(slice(whole, 0, 0, 2), x);
  check_error([&] { sum(whole); }, {"written over", "copy_into"});
  check_error([&] { copy_into(permute(x, {0}), zeros({2})); }, {"copy_into", "NoGrad"});
}

TEST_CASE("the graph is drawn with each link once, and names stay text") {
  const Tensor w = ones({2, 3}).require_grad();
  const Tensor y = softmax(w, 0);
  const std::string drawing = to_graphviz(sum(y * y), {{"a\"]; b\\N &lt;", w}});
  CHECK(drawing == R"(digraph weft {
  node [shape=box];
  n0 [label="sum\nf32 []"];
  n1 [label="mul\nf32 [2, 3]"];
  n1 -> n0;
  n2 [label="softmax\naxis = 0\nclasses = 2\ninner = 3\nf32 [2, 3]"];
  n2 -> n1;
  n2 -> n1;
  n3 [label="a\"]; b\\N &amp;lt;\nf32 [2, 3]", shape=ellipse];
  n3 -> n2;
}
)");
}

TEST_CASE("a profile has the user's ops and their backward steps, in order") {
  const Tensor x = ones({2, 3}).require_grad();
  const Profile profile;
  backward(sum(custom_op("my \"op\"", {matmul(x, ones({3}))}, doubled,
                         [](auto& dy, auto&) { return Tensors{dy}; })));
  std::string names;
  double end = 0;
  const auto trace = nlohmann::json::parse(profile.chrome_trace());
  for (const auto& event : trace.at("traceEvents")) {
    names += event.at("name").get<std::string>() + ",";
    CHECK(event.at("ph") == "X");
    CHECK(event.at("ts").get<double>() >= end);
    end = event.at("ts").get<double>() + event.at("dur").get<double>() - 1e-6;
  }
  CHECK(names.starts_with("full,matmul,mul,sum,sum backward,my \"op\" backward,"));
  CHECK(profile.events().at(1).shape == Shape{2});
  CHECK(has(profile.table(), "\nmatmul backward  "));
}

TEST_CASE("the first op to yield a NaN is named, forward or backward") {
  const Tensor x = f32({0, 1}, {2}).require_grad();
  const Tensor unfilled = full({4}, not_a_number);
  const DetectNan detect;
  check_error([&] { exp(log(x - 1) * 2); }, {"log gave a NaN", "[2]"});
  check_error([&] { backward(sum(sqrt(x) * 0)); }, {"sqrt backward gave a NaN"});
  copy_into(slice(unfilled, 0, 0, 2), detach(x));
  check_error([&] { unfilled + 1; }, {"add", "which holds one"});
}

TEST_SUITE_END();
