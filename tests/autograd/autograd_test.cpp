#include "support/testing.h"

TEST_SUITE_BEGIN("autograd");

TEST_CASE("a link shows its op, inputs, parameters and saved tensors") {
  const Tensor x = ones({2, 3}).require_grad();
  const Tensor doubled = x * 2;
  const Tensor y = log_softmax(doubled, 0);
  const XLink& link = *y.link();
  CHECK(link.name() == "log_softmax");
  CHECK(link.inputs().at(0).link == doubled.link());
  CHECK(link.inputs().at(0).shape == Shape{2, 3});
  CHECK(link.parameters().at(0).name == "axis");
  CHECK(doubled.link()->inputs().at(0).leaf.is(x));
  CHECK_FALSE(doubled.link()->inputs().at(1).needs_grad());
  CHECK(link.saved().size() == 1);
  backward(sum(y));
  CHECK(link.saved().empty());
}

TEST_CASE("no link without a gradient, under NoGrad, or after detach") {
  const Tensor x = ones({2}).require_grad();
  CHECK(exp(ones({2})).link() == nullptr);
  CHECK(exp(detach(x)).link() == nullptr);
  {
    const NoGrad no_grad;
    CHECK(exp(x).link() == nullptr);
  }
  CHECK(exp(x).link() != nullptr);
}

TEST_CASE("a graph holds only what its ops saved, and leaks nothing") {
  const Tensor x = ones({1024}).require_grad();
  const MemoryPool pool;
  const UsePool use(pool);
  {
    const Tensor y = exp(x + x + x + x);
    CHECK(pool.stats().in_use == 4096);
  }
  CHECK(pool.stats().in_use == 0);
}

TEST_CASE("a very deep graph is freed and walked without recursion") {
  const Tensor x = ones({1}).require_grad();
  const Tensor c = zeros({1}).require_grad();
  Tensor y = x;
  for (int i = 0; i < 200'000; ++i) y = y + y * c;
  SUBCASE("dropped") {
    const std::weak_ptr<XLink> link = y.link();
    y = {};
    CHECK(link.expired());
  }
  SUBCASE("run") {
    backward(y);
    check_close(x.grad(), {1});
    check_close(c.grad(), {200'000});
  }
}

TEST_CASE("changing a saved tensor is an error that names the op") {
  const Tensor x = ones({2}).require_grad();
  const Tensor factor = ones({2});
  const Tensor product = sum(x * factor);
  fill(slice(factor, 0, 0, 1), 5);
  check_error([&] { backward(product); }, {"mul", "changed in place"});

  const Tensor y = exp(x);
  detach(y).mutable_data<float>();
  check_error([&] { backward(sum(y)); }, {"exp", "changed in place"});
}

TEST_CASE("an optimiser step counts as a change") {
  const Params params;
  const Linear layer{params.root(), 2, 2};
  const Tensor x = ones({2}).require_grad();
  const Tensor stale = sum(layer(x));
  backward(sum(layer(x)));
  AdamW(params).step();
  check_error([&] { backward(stale); }, {"linear", "changed in place"});
}

TEST_CASE("a second pass through freed tensors is an error") {
  const Tensor loss = cross_entropy(ones({1, 2}).require_grad(), ids({0}));
  backward(loss);
  check_error([&] { backward(loss); }, {"cross_entropy", "earlier backward"});
}

TEST_CASE("broadcast gradients, in either order") {
  for (const bool swapped : {false, true}) {
    const Tensor a = ones({3, 1, 2}).require_grad();
    const Tensor b = ones({3, 4, 2}).require_grad();
    backward(sum(swapped ? b + a : a + b));
    check_close(a.grad(), Values(6, 4));
    check_close(b.grad(), Values(24, 1));
  }
}

TEST_CASE("gradients accumulate, and share elements with nothing") {
  const Tensor a = ones({2}).require_grad();
  const Tensor b = ones({2}).require_grad();
  const Tensor upstream = ones({2});
  backward(a + b, upstream);
  const Tensor kept = b.grad();
  fill(a.grad(), 5);
  backward(a + b, upstream);
  check_close(a.grad(), {6, 6});
  check_close(b.grad(), {2, 2});
  check_close(kept, {1, 1});
  check_close(upstream, {1, 1});
  a.clear_grad();
  CHECK_FALSE(a.grad().defined());
}

TEST_CASE("grad returns the gradients of any tensors, and touches nothing else") {
  const Tensor x = full({}, 3).require_grad();
  const Tensor unrelated = full({}, 2).require_grad();
  const Tensor square = x * x;
  const Tensor side = unrelated * unrelated;
  const std::vector<Tensor> gradients = grad(square * side + square, {square, x, square});
  check_close(gradients[0], {5});
  check_close(gradients[1], {30});
  check_close(gradients[2], {5});
  CHECK_FALSE(x.grad().defined());
  backward(side);
  check_close(unrelated.grad(), {4});
  check_error([&] { grad(x * 2, {unrelated}); }, {"does not depend on input 0"});
}

TEST_CASE("16-bit gradients add up in f32") {
  const Tensor x = ones({1}, {DType::BF16}).require_grad();
  for (int i = 0; i < 512; ++i) backward(clone(x));
  check_close(x.grad(), {512}, 0);

  const Tensor middle = clone(x);
  const Tensor gradient = grad(sum(concat(std::vector(512, middle), 0)), {x})[0];
  CHECK(gradient.dtype() == DType::BF16);
  check_close(gradient, {512}, 0);
}

TEST_CASE("a product's gradient for a 16-bit leaf is not rounded on its way") {
  const Tensor w = ones({1, 1}, {DType::F16}).require_grad();
  const Tensor x = full({1000, 1}, 100, {DType::F16});
  backward(matmul(x, w), ones({1000, 1}, {DType::F16}));
  backward(linear(x, w), ones({1000, 1}, {DType::F16}));
  check_close(w.grad(), {200000});
}

TEST_CASE("backward needs a scalar or an upstream gradient") {
  check_error([] { backward(ones({2}).require_grad() * 2); }, {"[2]", "upstream"});
  check_error([] { backward(ones({2}).require_grad() * 2, ones({3})); }, {"[3]", "[2]"});
  check_error([] { backward(ones({})); }, {"requires a gradient"});
}

TEST_CASE("gradcheck catches a wrong gradient") {
  const auto wrong_double = [](const std::vector<Tensor>& x) {
    return record(detach(x[0]) * 2, {.name = "wrong", .inputs = x},
                  [](BackwardStep& step) { step.add(0, step.upstream() * 2.001); });
  };
  check_error([&] { gradcheck(wrong_double, {ones({3}, {DType::F64}).require_grad()}); },
              {"element 0", "finite differences"});
}

TEST_CASE("an elementwise gradient overwrites its upstream one only where nobody else sees that") {
  const Tensor x = f32({1, 2}, {2}).require_grad();
  const Tensor middle = x * 3;
  const Tensor y = middle * middle * 5;
  const Tensor upstream = f32({1, 10}, {2});
  const Tensors gradients = grad(y, {middle, x}, {.upstream = upstream, .retain_graph = true});
  check_close(gradients[0], {30, 600});
  check_close(gradients[1], {90, 1800});
  check_close(upstream, {1, 10});

  Tensor deep = x;
  for (int i = 0; i < 20; ++i) deep = -deep;
  const std::size_t before = default_pool().stats().allocations;
  backward(deep, {.upstream = upstream});
  CHECK(default_pool().stats().allocations == before + 1);
  check_close(x.grad(), {1, 10});
}

TEST_CASE("backward never writes to memory that a hook has lent") {
  const UseDevice host(Device::cpu());
  std::vector<float> lent{1, 10};
  const Tensor x = f32({1, 2}, {2}).require_grad();
  const Tensor y = x * 3;
  add_gradient_hook(y, [&](const Tensor&) { return from_memory(lent.data(), {2}, {1}, {}, {}); });
  backward(sum(y + x));
  check_close(x.grad(), {4, 31});
  const Tensor z = -x;
  add_gradient_hook(z, [&](const Tensor&) { return from_memory(lent.data(), {2}, {1}, {}, {}); });
  check_close(grad(sum(z), {x})[0], {-1, -10});
  CHECK(lent == std::vector<float>{1, 10});
}

TEST_SUITE_END();
