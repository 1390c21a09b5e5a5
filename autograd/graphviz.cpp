#include <weft/autograd/graphviz.h>
#include <weft/autograd/xlink.h>
#include <weft/core/format.h>

namespace weft {
namespace {

/// Graphviz reads escapes and HTML entities inside quotes.
std::string escaped(std::string_view text) {
  std::string result;
  for (const char c : text) {
    if (c == '"' || c == '\\') result += '\\';
    result += c == '&' ? "&amp;" : c == '\n' ? "\\n" : c == '\0' ? " " : std::string(1, c);
  }
  return result;
}

class Drawing {
 public:
  explicit Drawing(const std::map<std::string, Tensor>& names) {
    for (const auto& [name, tensor] : names) {
      if (tensor.defined()) names_.emplace(tensor.identity(), name);
    }
  }

  std::string draw(const Tensor& result) {
    node(XLink::Input(result));
    while (!waiting_.empty()) {
      const XLink* link = waiting_.back();
      waiting_.pop_back();
      for (const XLink::Input& input : link->inputs()) {
        if (!input.needs_grad()) continue;
        const std::size_t from = node(input);
        text_ += fmt::format("  n{} -> n{};\n", from, numbers_.at(link));
      }
    }
    return "digraph weft {\n  node [shape=box];\n" + text_ + "}\n";
  }

 private:
  std::size_t node(const XLink::Input& tensor) {
    const void* key = tensor.link             ? tensor.link.get()
                      : tensor.leaf.defined() ? tensor.leaf.identity()
                                              : nullptr;
    const auto [entry, is_new] = numbers_.emplace(key, numbers_.size());
    if (!is_new) return entry->second;
    std::string label = names_.contains(key) ? names_.at(key) : "leaf";
    if (tensor.link) {
      waiting_.push_back(tensor.link.get());
      label = tensor.link->name();
      for (const auto& [name, value] : tensor.link->parameters())
        label += fmt::format("\n{} = {}", name, value);
    }
    text_ += fmt::format("  n{} [label=\"{}\\n{} {}\"{}];\n", entry->second, escaped(label),
                         tensor.options.dtype, tensor.shape, tensor.link ? "" : ", shape=ellipse");
    return entry->second;
  }

  std::map<const void*, std::string> names_;
  std::map<const void*, std::size_t> numbers_;
  std::vector<const XLink*> waiting_;
  std::string text_;
};

}  // namespace

std::string to_graphviz(const Tensor& result, const std::map<std::string, Tensor>& names) {
  return Drawing(names).draw(result);
}

}  // namespace weft
