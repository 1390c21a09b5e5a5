#include <weft/core/format.h>
#include <weft/core/memory_pool.h>
#include <weft/nn/params/summary.h>

#include <ostream>
#include <utility>

namespace weft {

namespace {

/// While it lives, the parameters have no gradients; then they have their earlier ones.
class GradientsAside {
 public:
  explicit GradientsAside(const Params& params) {
    for (const auto& [name, parameter] : params.named())
      earlier_.emplace_back(parameter, std::exchange(parameter.grad_slot(), {}));
  }
  GradientsAside(const GradientsAside&) = delete;
  GradientsAside& operator=(const GradientsAside&) = delete;
  ~GradientsAside() {
    for (const auto& [parameter, gradient] : earlier_) parameter.grad_slot() = gradient;
  }

 private:
  std::vector<std::pair<Tensor, Tensor>> earlier_;
};

}  // namespace

Summary summarize(const Params& params, const std::function<void()>& run) {
  const auto [dtype, device, unused] = params.root().options();
  const int64_t element = size_of(dtype) + (is_narrow(dtype) ? size_of(compute_dtype(dtype)) : 0);
  const MemoryPool pool({.device = device});
  const UsePool use(pool);
  const GradientsAside aside(params);
  const Profile profile;
  run();
  return {profile.events(), params.numel(), static_cast<std::size_t>(params.numel() * element),
          pool.stats().peak_in_use};
}

std::string to_string(const Summary& summary) {
  std::string text;
  for (const Profile::Event& op : summary.ops) {
    if (!op.is_backward) text += fmt::format("{:<24}{} {}\n", op.name, op.dtype, op.shape);
  }
  const auto megabytes = [](std::size_t bytes) { return static_cast<double>(bytes) / (1 << 20); };
  return text +
         fmt::format("{} parameters in {:.1f} MiB; the run took {:.1f} MiB more at its peak\n",
                     summary.parameters, megabytes(summary.parameter_bytes),
                     megabytes(summary.peak_bytes));
}

std::ostream& operator<<(std::ostream& stream, const Summary& summary) {
  return stream << to_string(summary);
}

}  // namespace weft
