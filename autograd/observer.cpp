#include <weft/autograd/observer.h>

#include <algorithm>

namespace weft {
namespace {

/// Null while there are none, so that an op need not construct anything to ask.
thread_local std::vector<OpObserver*>* observers = nullptr;

}  // namespace

OpObserver::OpObserver() {
  if (observers == nullptr) observers = new std::vector<OpObserver*>;
  observers->push_back(this);
}

OpObserver::~OpObserver() {
  std::erase(*observers, this);
  if (!observers->empty()) return;
  delete observers;
  observers = nullptr;
}

bool ops_are_observed() {
  return observers != nullptr && !std::ranges::all_of(*observers, &OpObserver::is_in_op_);
}

void observe(const OpCall& call, const std::function<Tensors()>& op) {
  struct Told : std::vector<OpObserver*> {
    ~Told() {
      for (OpObserver* observer : *this) observer->is_in_op_ = false;
    }
  } told;
  for (OpObserver* observer : *observers) {
    if (observer->is_in_op_) continue;
    told.push_back(observer);
    observer->is_in_op_ = true;
  }
  for (OpObserver* observer : told) observer->before(call);
  const Tensors results = op();
  for (auto observer = told.rbegin(); observer != told.rend(); ++observer)
    (*observer)->after(call, results);
}

}  // namespace weft
