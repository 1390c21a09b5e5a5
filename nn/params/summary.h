#pragma once

#include <weft/autograd/profile.h>
#include <weft/nn/params/params.h>

#include <functional>
#include <iosfwd>

namespace weft {

struct Summary {
  /// Each op and backward step in turn, with the shape and dtype of its result.
  std::vector<Profile::Event> ops;
  int64_t parameters;
  /// With the f32 masters of 16-bit parameters.
  std::size_t parameter_bytes;
  /// The most that the run's own tensors took at once: activations, and gradients if it made any.
  std::size_t peak_bytes;
};

/// Runs `run`, and tells what it did. With the parameters and inputs on `Device::meta()`, that
/// takes next to no time or memory, whatever the model's size.
Summary summarize(const Params& params, const std::function<void()>& run);

/// The forward ops, and the totals.
std::string to_string(const Summary& summary);
std::ostream& operator<<(std::ostream& stream, const Summary& summary);

}  // namespace weft
