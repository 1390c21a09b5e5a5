#include <weft/core/capture.h>
#include <weft/core/device_memory.h>
#include <weft/core/each_run.h>
#include <weft/core/random_position.h>

#include <utility>

namespace weft {
namespace {

thread_local RandomState state;

RandomState state_at(const RandomPosition& position) {
  return {.position = position, .set_in_capture = Capture::active_id()};
}

RandomState with_own_count(RandomState copy) {
  if (auto& draws = copy.uploaded.draws) draws = std::make_shared<std::uint64_t>(*draws);
  return copy;
}

/// Returns whether draws follow the thread: captured work draws from wherever that has got to at
/// each run, unless it set the position itself.
bool upload_position(Device device) {
  const std::uint64_t capture = Capture::active(device) != nullptr ? Capture::active_id() : 0;
  const bool follows_thread = capture != 0 && capture != state.set_in_capture;
  RandomState::Uploaded& uploaded = state.uploaded;
  if (!uploaded.position.defined() || uploaded.position.device() != device ||
      uploaded.capture != capture) {
    uploaded = {empty_for_each_run({4}, DType::I64, device), capture,
                std::make_shared<std::uint64_t>()};
    before_each_run(device, [=, fixed = state.position] {
      const auto [seed, step, rank] = follows_thread ? state.position : fixed;
      const std::uint64_t first_op =
          follows_thread ? std::exchange(state.ops, state.ops + *uploaded.draws) : 0;
      const int64_t values[] = {static_cast<int64_t>(seed), step, rank,
                                static_cast<int64_t>(first_op)};
      device_memory(device).upload(uploaded.position.mutable_bytes(), values, sizeof values);
    });
  }
  return follows_thread;
}

}  // namespace

void manual_seed(std::uint64_t seed) { state = state_at({.seed = seed}); }

RandomState random_state(Device device) {
  upload_position(device);
  return with_own_count(state);
}

RandomScope::RandomScope(const RandomState& inner, std::nullptr_t)
    : outer_(std::exchange(state, inner)) {}

RandomScope::RandomScope(const RandomPosition& position)
    : RandomScope(state_at(position), nullptr) {}

RandomScope RandomScope::repeating(const RandomState& earlier) {
  return {with_own_count(earlier), nullptr};
}

RandomScope::~RandomScope() { state = outer_; }

Draw next_draw(Device device) {
  const bool follows_thread = upload_position(device);
  return {state.uploaded.position, follows_thread ? (*state.uploaded.draws)++ : state.ops++};
}

}  // namespace weft
