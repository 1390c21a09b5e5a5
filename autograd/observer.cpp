#include <weft/autograd/observer.h>

#include <algorithm>

namespace weft {
namespace {

/// Null while there are none, so that an op need not construct anything to ask.
thread_local std::vector<OpObserver*>* observers = nullptr;

}  // namespace

std::vector<const Tensor*> pointers_to(const Tensors& tensors) {
  std::vector<const Tensor*> pointers;
  pointers.reserve(tensors.size());
  for (const Tensor& x : tensors) pointers.push_back(&x);
  return pointers;
}

OpObserver::OpObserver(bool looks_inside) : looks_inside_(looks_inside) {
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
    observer->is_in_op_ = !(call.is_custom && observer->looks_inside_);
  }
  for (OpObserver* observer : told) observer->before(call);
  const Tensors results = op();
  for (auto observer = told.rbegin(); observer != told.rend(); ++observer)
    (*observer)->after(call, results);
}

}  // namespace weft
