// Weft's side of the comparisons with PyTorch, in a module that bridge.py loads. The cases are all
// in Python: here are only the things that they can name.
#pragma once

#include <weft/weft.h>

#include <nlohmann/json.hpp>

namespace bridge {

using namespace weft;
using Json = nlohmann::json;

/// A tensor, or else a plain value.
struct Argument {
  Tensor tensor;
  Json value{};
};

using Arguments = std::vector<Argument>;
using Function = std::function<Tensors(const Arguments&)>;

Function op_named(const std::string& name);
/// These two take a `name`, and the `sizes` and `options` that PyTorch's constructor would.
Function make_layer(const Scope& s, const Json& description);
Optimizer make_optimizer(const Params& params, const Json& description);
/// The loss of a model of examples/models/, from its batch's tensors. `options` is its config.
Function example_model(const Scope& s, const Json& description);
/// With the `tokenizer` of a folder, answers for each text to `encode` and list of ids to `decode`.
Json tokenize(const Json& request);
/// The logits of each argument's ids, which go on from those of the arguments before.
Function language_model(const std::string& folder);

}  // namespace bridge
