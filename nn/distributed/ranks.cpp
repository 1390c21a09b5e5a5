#include <weft/nn/distributed/ranks.h>
#include <weft/nn/distributed/transport.h>

namespace weft {

Ranks::Ranks(std::shared_ptr<Transport> transport)
    : transport_(std::move(transport)), place_(transport_->place()) {}

void Ranks::sum(std::span<double> numbers) const {
  if (count() > 1) transport_->sum(numbers);
}

std::string Ranks::from_first(std::string bytes) const {
  if (count() == 1) return bytes;
  return transport_->from_first(std::move(bytes));
}

}  // namespace weft
