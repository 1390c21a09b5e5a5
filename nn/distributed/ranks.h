#pragma once

#include <memory>
#include <span>
#include <string>

namespace weft {

class Transport;

/// The processes that train one model together, as `launched_ranks()` finds them. A copy is another
/// handle to the same ones. Every rank must make the same calls of `sum` and `from_first`, in the
/// same order; each waits for all the ranks, and throws if they have come for different things.
class Ranks {
 public:
  /// This process alone.
  Ranks() = default;
  explicit Ranks(std::shared_ptr<Transport> transport);

  int index() const { return place_.index; }
  int count() const { return place_.count; }
  bool is_first() const { return index() == 0; }
  int index_on_machine() const { return place_.index_on_machine; }
  int count_on_machine() const { return place_.count_on_machine; }

  /// In place, with the same bits on every rank.
  void sum(std::span<double> numbers) const;
  /// What the first rank passed.
  std::string from_first(std::string bytes) const;

  // For Weft's own sources.

  struct Place {
    int index = 0, count = 1, index_on_machine = 0, count_on_machine = 1;
  };
  /// Only where there are several ranks.
  Transport& transport() const { return *transport_; }

 private:
  std::shared_ptr<Transport> transport_;
  Place place_;
};

}  // namespace weft
