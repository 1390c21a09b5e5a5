// Custom gradients, hooks, retained graphs, recomputation, and the tools that watch ops.
#include <weft/device/launch.h>

#include <nlohmann/json.hpp>

#include "support/copy_task.h"

namespace {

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

TEST_CASE("a hook that a recomputed block adds runs once") {
  const Tensor x = f32({1, 2}, {2}).require_grad();
  const auto reversing = [](const Tensor& y) {
    add_gradient_hook(y, neg);
    return y * y;
  };
  backward(sum(recompute(reversing, x)));
  check_close(x.grad(), {-2, -4});
}

TEST_CASE("a recomputed block that would read another tensor the second time is an error") {
  const Tensor x = ones({2}).require_grad();
  const Tensor table = f32({1, 2, 3, 4}, {2, 2});
  for (const Tensors& factors : {split(table, 1), Tensors{table, table * 2}}) {
    Tensor factor = factors[0];
    const Tensor loss = sum(recompute([&](const Tensor& y) { return y * factor; }, x));
    factor = factors[1];
    check_error([&] { backward(loss); }, {"mul", "replaced"});
  }
}

TEST_CASE("a buffer that is filled in parts suits recomputation and DetectNan") {
  const auto in_halves = [](const Tensor& y) {
    Tensor buffer = empty({4});
    launch::fill(buffer, not_a_number);
    for (const int64_t begin : {0, 2}) copy_into(buffer, 0, begin, y * y);
    return buffer;
  };
  const Tensor x = f32({1, 2}, {2}).require_grad();
  const DetectNan detect;
  backward(sum(recompute(in_halves, x)));
  check_close(x.grad(), {4, 8});
}

TEST_CASE("a custom op is one op to a profile, and recomputation watches its inputs") {
  const auto square_of = [](const Tensor& y) {
    const auto forward = [](const Tensors& in, Tensors& saved) {
      saved = in;
      const auto value = in[0].item<float>();
      return full({}, value * value);
    };
    return custom_op("own", {y}, forward, [](const Tensor& dy, const Tensors& saved) {
      return Tensors{2 * dy * saved[0]};
    });
  };
  const Tensor x = full({}, 3).require_grad();
  const Profile profile;
  const Tensor loss = recompute(square_of, x);
  REQUIRE(profile.events().size() == 1);
  CHECK(profile.events()[0].name == "own");
  fill(detach(x), 100);
  check_error([&] { backward(loss); }, {"own", "changed in place"});
}

TEST_CASE("gradients from grad keep no graph alive, and may update what they are of") {
  const Tensor start = full({}, 8).require_grad();
  Tensor w = start;
  for (int step = 0; step < 3; ++step) {
    Tensor loss = w * w;
    const std::weak_ptr<XLink> link = loss.link();
    w -= grad(loss, {w})[0] / 4;
    loss = {};
    CHECK(link.expired());
  }
  check_close(w, {1});
  check_error([&] { grad(w, {start}); }, {"no second derivatives"});
}

TEST_CASE("an outdated view can be neither written to nor copied from") {
  const Tensor whole = zeros({3});
  const Tensor part = slice(whole, 0, 0, 1);
  copy_into(whole, ones({3}).require_grad());
  check_error([&] { fill(part, 0); }, {"fill", "another view"});
  check_error([&] { copy_into(part, ones({1})); }, {"copy_into", "another view"});
  check_error([&] { copy_into(zeros({1}), part); }, {"copy_into", "another view"});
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
  CHECK(names.starts_with("full,matmul,my \"op\",sum,sum backward,my \"op\" backward,"));
  CHECK(profile.events().at(1).shape == Shape{2});
  CHECK(profile.table().contains("\nmatmul backward  "));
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
