#pragma once

#include <weft/core/tensor.h>

#include <map>
#include <string>

namespace weft {

/// The links behind `result` in Graphviz's language, for `dot -Tsvg`. Leaves that are in `names`,
/// such as `params.named()`, are shown by name.
std::string to_graphviz(const Tensor& result, const std::map<std::string, Tensor>& names = {});

}  // namespace weft
