#include <weft/autograd/profile.h>
#include <weft/core/capture.h>
#include <weft/core/format.h>
#include <weft/core/stream.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <nlohmann/json.hpp>

namespace weft {
namespace {

void wait_for(const Tensor& x) {
  if (x.defined() && Capture::active(x.device()) == nullptr) synchronize(x.device());
}

std::string label(const Profile::Event& event) {
  return event.is_backward ? event.name + " backward" : event.name;
}

double seconds_since(double origin) {
  const std::chrono::duration<double> now = std::chrono::steady_clock::now().time_since_epoch();
  return now.count() - origin;
}

}  // namespace

Profile::Profile() : origin_(seconds_since(0)) {}

void Profile::before(const OpCall& call) {
  for (const Tensor* input : call.inputs) {
    if (input != nullptr) wait_for(*input);
  }
  started_ = seconds_since(origin_);
}

void Profile::after(const OpCall& call, const Tensors& results) {
  const auto first = std::ranges::find_if(results, &Tensor::defined);
  const bool has_result = first != results.end();
  if (has_result) wait_for(*first);
  const double duration = seconds_since(origin_) - started_;
  events_.push_back({std::string(call.name), call.is_backward,
                     has_result ? first->shape() : Shape(),
                     has_result ? first->dtype() : DType::F32, started_, duration});
}

std::string Profile::table() const {
  struct Total {
    int64_t calls = 0;
    double seconds = 0;
  };
  std::map<std::string, Total> by_op;
  double all = 0;
  for (const Event& event : events_) {
    Total& total = by_op[label(event)];
    ++total.calls;
    total.seconds += event.duration;
    all += event.duration;
  }
  std::vector<std::pair<std::string, Total>> rows(by_op.begin(), by_op.end());
  std::ranges::sort(rows, std::greater{}, [](const auto& row) { return row.second.seconds; });
  std::string text =
      fmt::format("{:<32}{:>8}{:>12}{:>12}{:>8}\n", "op", "calls", "total ms", "mean us", "share");
  for (const auto& [name, total] : rows) {
    text += fmt::format("{:<32}{:>8}{:>12.3f}{:>12.1f}{:>7.1f}%\n", name, total.calls,
                        1e3 * total.seconds, 1e6 * total.seconds / static_cast<double>(total.calls),
                        100 * total.seconds / all);
  }
  return text;
}

std::string Profile::chrome_trace() const {
  nlohmann::json all = nlohmann::json::array();
  for (const Event& event : events_) {
    all.push_back(
        {{"name", label(event)},
         {"cat", event.is_backward ? "backward" : "forward"},
         {"ph", "X"},
         {"ts", 1e6 * event.start},
         {"dur", 1e6 * event.duration},
         {"pid", 0},
         {"tid", 0},
         {"args", {{"shape", to_string(event.shape)}, {"dtype", to_string(event.dtype)}}}});
  }
  return nlohmann::json{{"traceEvents", std::move(all)}}.dump(
      -1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace weft
