// Not for users.
#pragma once

#include <weft/nn/report/log_entry.h>
#include <weft/nn/report/series.h>

namespace weft {

/// A chart of the training and validation loss, and one of BLEU if there is any.
class Curves {
 public:
  void add(const LogEntry& entry);
  std::string svg() const;

 private:
  Series loss_, valid_loss_, bleu_;
  int64_t last_step_ = 0;
};

}  // namespace weft
