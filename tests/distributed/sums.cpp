// Run by each of several ranks. The reference is one process that does all the ranks' work.
#define DOCTEST_CONFIG_IMPLEMENT
#include <weft/nn/distributed/gradient_exchange.h>
#include <weft/nn/distributed/mpi.h>

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <random>

#include "support/testing.h"

namespace {

using Kind = ExchangeEvent::Kind;

Ranks ranks;

bool is_same_on_all_ranks(const Values& values) {
  const std::string bytes(reinterpret_cast<const char*>(values.data()),
                          values.size() * sizeof(double));
  return ranks.from_first(bytes) == bytes;
}

Values gradient_of(const Tensor& x) {
  return x.grad().defined() ? x.grad().to_vector<double>() : Values();
}

/// `make(scope)` gives a function from a batch's number to its loss. Batches are dealt out in turn.
template <class Make>
void check_step(const Make& make, int batches, std::size_t bucket_bytes, DType dtype = DType::F32) {
  const Params alone({.dtype = dtype});
  const auto reference = make(alone.root());
  for (int batch = 0; batch < batches; ++batch) backward(reference(batch));

  const Params shared({.dtype = dtype});
  const auto loss_of = make(shared.root());
  int batch = ranks.index();
  for (; batch + ranks.count() < batches; batch += ranks.count()) backward(loss_of(batch));
  GradientExchange(ranks, shared, {bucket_bytes}).sum_during([&] {
    if (batch < batches) backward(loss_of(batch));
  });

  for (const auto& [name, parameter] : shared.named()) {
    INFO(name);
    const Tensor expected = alone.named().at(name);
    CHECK(is_same_on_all_ranks(gradient_of(parameter)));
    REQUIRE(parameter.grad().defined() == expected.grad().defined());
    if (!expected.grad().defined()) continue;
    CHECK(parameter.grad().dtype() == compute_dtype(dtype));
    CHECK(reinterpret_cast<std::uintptr_t>(parameter.grad().bytes()) % MemoryPool::alignment == 0);
    check_close(parameter.grad(), gradient_of(expected), dtype == DType::F64 ? 1e-12 : 1e-5);
  }
}

/// A language model whose embedding is its output layer too, and whose first layer is used twice.
struct Net {
  Scope s;
  bool recomputes = false;
  Embedding embed{s / "embed", 37, 15};
  std::vector<Linear> layers = repeat<Linear>(s / "layers", 3, 15, 15);

  Tensor operator()(int batch) const {
    const Tensor tokens = ids({batch % 37, 1, (5 * batch + 2) % 37});
    Tensor x = embed(tokens);
    for (const int layer : {0, 1, 0, 2}) {
      const auto block = [this, layer](const Tensor& input) { return tanh(layers[layer](input)); };
      x = recomputes ? recompute(block, x) : block(x);
    }
    return linear_cross_entropy(x, embed.weight, tokens);
  }
};

}  // namespace

int main(int argc, char** argv) {
  ranks = launched_ranks();
  const char* device = std::getenv("WEFT_DEVICE");
  const bool wants_gpu = device != nullptr && Device::parse(device).is_gpu();
  if (wants_gpu && cuda_device_count() < ranks.count_on_machine()) return 77;
  const UseDevice use(wants_gpu ? Device::cuda(ranks.index_on_machine()) : Device::cpu());
  return doctest::Context(argc, argv).run();
}

TEST_CASE("ranks know their places, sum numbers and hear from the first") {
  const double count = ranks.count();
  REQUIRE(count > 1);
  CHECK(ranks.index_on_machine() == ranks.index());
  CHECK(ranks.count_on_machine() == ranks.count());
  Values numbers{1, static_cast<double>(ranks.index()), 0.1 / (1 + ranks.index())};
  ranks.sum(numbers);
  check_close(numbers, {count, count * (count - 1) / 2, count == 2 ? 0.15 : 0.55 / 3}, 1e-15);
  CHECK(is_same_on_all_ranks(numbers));
  ranks.sum({});

  const std::string text = std::string(5 << 20, '\0') + "end";  // in more than one piece
  CHECK(bool(ranks.from_first(ranks.is_first() ? text : "mine") == text));
  CHECK(ranks.from_first(ranks.is_first() ? "" : "mine").empty());
}

TEST_CASE("a token at loss 4 and three at loss 1 give 1.75") {
  const Params params;
  const Tensor w = params.root().param("w", {}, init::ones);
  const double tokens = Values{1, 3, 0}.at(ranks.index());
  Values total{tokens};
  ranks.sum(total);
  GradientExchange(ranks, params).sum_during([&] {
    if (tokens > 0) backward(w * (ranks.is_first() ? 4 : 1) * (tokens / total[0]));
  });
  check_close(w.grad(), {1.75}, 0);
}

TEST_CASE("tied and recomputed layers sum as in one process, with any count of batches") {
  for (const DType dtype : {DType::F32, DType::F64, DType::BF16}) {
    for (const int batches : {0, 1, 3, 7}) {
      for (const std::size_t bucket_bytes : {0, 1, 2500}) {
        INFO(dtype, ", ", batches, " batches, buckets of ", bucket_bytes);
        check_step([](const Scope& s) { return Net{s}; }, batches, bucket_bytes, dtype);
        check_step([](const Scope& s) { return Net{s, true}; }, batches, bucket_bytes, dtype);
      }
    }
  }
}

TEST_CASE("each batch may use any of the parameters, in any order") {
  for (unsigned seed = 0; seed < 60; ++seed) {
    INFO("seed ", seed);
    const auto make = [seed](const Scope& s) {
      std::mt19937 chance(seed);
      Tensors parameters;
      for (int i = 0; i < 9; ++i) {
        const auto size = static_cast<int64_t>(chance() % 200);
        const Tensor& w = parameters.emplace_back(
            (s / i).param("w", {size % 10 == 0 ? 0 : size}, init::normal(1)));
        if (chance() % 4 == 0) add_gradient_hook(w, [](const Tensor& dw) { return dw * 3; });
        if (i > 0 && chance() % 5 == 0) w.require_grad(false);
      }
      return [=](int batch) {
        std::mt19937 path(100 * seed + batch);
        Tensor loss = sum(parameters[0] * 0.01);
        for (auto uses = path() % 7; uses > 0; --uses)
          loss = tanh(loss + sum(tanh(parameters[path() % 9] + loss)) / 50);
        return loss;
      };
    };
    check_step(make, static_cast<int>(1 + seed % 6), 1 + 400 * (seed % 7));
  }
}

TEST_CASE("a parameter that backward reaches, but gives no gradient, has none") {
  const auto make = [](const Scope& s) {
    const Tensors inputs{s.param("a", {}, init::ones), s.param("b", {}, init::ones),
                         s.param("c", {}, init::ones)};
    return [=](int batch) {
      return custom_op(
          "partly", inputs, [](const Tensors& x, Tensors&) { return x[0] + x[1] + x[2]; },
          [=](const Tensor& dy, const Tensors&) {
            return Tensors{dy, {}, batch == 1 ? dy : Tensor()};
          });
    };
  };
  check_step(make, 3, 0);
}

TEST_CASE("one rank's NaN makes all skip the step") {
  const Params params;
  const Tensor w = params.root().param("w", {2}, init::ones);
  AdamW optimizer(params, {.lr = 0.1});
  GradientExchange(ranks, params).sum_during([&] {
    backward(sum(w * f32({1, ranks.index() == 1 ? not_a_number : 1}, {2})));
  });
  check_close(w.grad(), {static_cast<double>(ranks.count()), not_a_number});
  optimizer.step();
  check_close(w, {1, 1}, 0);
}

TEST_CASE("weights stay the same on all ranks, with a new exchange too, and in the same memory") {
  const auto train = [](bool restarts) {
    const MemoryPool pool;
    const UsePool use(pool);
    const Params params;
    const Net net{params.root()};
    AdamW optimizer(params, {.lr = 0.01, .clip = 0.5});
    GradientExchange exchange(ranks, params, {2500});
    PoolStats warm;
    for (int step = 0; step < 20; ++step) {
      if (restarts) exchange = {ranks, params, {2500}};
      exchange.sum_during([&] { backward(net(step * ranks.count() + ranks.index())); });
      optimizer.step();
      if (step == 2) warm = pool.stats();
    }
    CHECK(pool.stats().device_requests == warm.device_requests);
    CHECK(pool.stats().peak_in_use == warm.peak_in_use);
    return net.embed.weight.to_vector<double>();
  };
  const Values weights = train(false);
  CHECK(is_same_on_all_ranks(weights));
  CHECK(weights == train(true));
}

TEST_CASE("a large gradient is summed where it lies") {
  const Params params;
  const Tensor w = params.root().param("w", {1'100'000}, init::ones);  // in more than one piece
  backward(sum(w * arange(w.numel())));
  const std::byte* place = w.grad().bytes();
  GradientExchange(ranks, params).sum_during([] {});
  CHECK(w.grad().bytes() == place);
  CHECK(max(abs(w.grad() - arange(w.numel()) * ranks.count())).item<double>() == 0);
}

TEST_CASE("the last layer's sum is done while backward is still before the first") {
  const Params params;
  const Tensor first = params.root().param("a_first", {100}, init::ones);
  const Tensor last = params.root().param("b_last", {3, 100}, init::ones);
  params.root().param("c_unused", {5}, init::ones);

  std::mutex mutex;
  std::condition_variable changed;
  std::vector<std::pair<Kind, std::size_t>> events;
  const auto trace = [&](const ExchangeEvent& event) {
    const std::scoped_lock lock(mutex);
    events.emplace_back(event.kind, event.bytes);
    changed.notify_all();
  };
  const bool on_cpu = default_device() == Device::cpu();
  // Backward stands still here, and calls no MPI, until the sum has got through without it.
  const Tensor hidden = first * 2;
  add_gradient_hook(hidden, [&](const Tensor&) {
    std::unique_lock lock(mutex);
    changed.wait_for(lock, std::chrono::minutes(1), [&] { return !on_cpu || events.size() == 2; });
    return Tensor();
  });
  GradientExchange(ranks, params, {1, trace}).sum_during([&] { backward(sum(hidden * last)); });

  if (on_cpu) {
    REQUIRE(events.size() == 5);
    CHECK(events[1] == std::pair(Kind::Summed, std::size_t{1200}));
    std::erase_if(events, [](const auto& event) { return event.first == Kind::Summed; });
  }
  CHECK(events ==
        decltype(events){{Kind::Started, 1200}, {Kind::Started, 400}, {Kind::BackwardEnded, 0}});
  check_close(first.grad(), Values(100, 6.0 * ranks.count()));
}

TEST_CASE("a second backward pass is refused") {
  const Params params;
  const Tensor w = params.root().param("w", {}, init::ones);
  const auto twice = [&] {
    backward(w * 2);
    backward(w * 3);
  };
  check_error([&] { GradientExchange(ranks, params).sum_during(twice); },
              {"w got", "second backward pass"});
}

TEST_CASE("ranks that have come for different things are told") {
  Values numbers(1 + ranks.index());
  check_error([&] { ranks.sum(numbers); }, {"different sizes", "from 1 to"});
  check_error([&] { ranks.is_first() ? ranks.sum(numbers) : void(ranks.from_first("")); },
              {"out of step", "to sum numbers", "to hear from the first"});
}
