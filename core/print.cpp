#include <weft/core/format.h>
#include <weft/core/tensor.h>

#include <algorithm>
#include <ostream>

namespace weft {
namespace {

constexpr int64_t most_printed_whole = 200;
constexpr int64_t kept_at_each_end = 3;
constexpr std::string_view opening = "tensor(";

class Printer {
 public:
  explicit Printer(const Tensor& tensor)
      : tensor_(tensor), shorten_(tensor.numel() > most_printed_whole) {}

  std::string print() {
    if (tensor_.numel() == 0) return "[]";
    if (tensor_.device() == Device::meta()) return "...";
    print_axis(0, 0);  // only to find the widest element
    return print_axis(0, 0);
  }

 private:
  std::string print_element(int64_t offset) {
    const Tensor element = tensor_.view({}, {}, offset);
    const std::string text =
        is_floating(element.dtype())  ? fmt::format("{:.6g}", element.item<double>())
        : is_integer(element.dtype()) ? fmt::format("{}", element.item<int64_t>())
                                      : fmt::format("{}", element.item<bool>());
    width_ = std::max(width_, text.size());
    return fmt::format("{:>{}}", text, width_);
  }

  std::string print_axis(int axis, int64_t offset) {
    if (axis == tensor_.rank()) return print_element(offset);
    const int64_t size = tensor_.shape()[axis];
    const int inner_axes = tensor_.rank() - axis - 1;
    const std::size_t indent = inner_axes == 0 ? 1 : opening.size() + axis + 1;
    const std::string separator = fmt::format(",{:\n<{}}{:{}}", "", inner_axes, "", indent);
    std::string text = "[";
    for (int64_t i = 0; i < size; ++i) {
      if (i > 0) text += separator;
      if (shorten_ && i == kept_at_each_end && size > 2 * kept_at_each_end) {
        text += "..." + separator;
        i = size - kept_at_each_end;
      }
      text += print_axis(axis + 1, offset + i * tensor_.strides()[axis]);
    }
    return text + "]";
  }

  const Tensor& tensor_;
  bool shorten_;
  std::size_t width_ = 0;
};

}  // namespace

std::string to_string(const Tensor& tensor) {
  if (!tensor.defined()) return "tensor(undefined)";
  return fmt::format("{}{}, shape={}, {}, {}{})", opening, Printer(tensor).print(), tensor.shape(),
                     tensor.dtype(), tensor.device(),
                     tensor.requires_grad() ? ", requires_grad" : "");
}

std::ostream& operator<<(std::ostream& stream, const Tensor& tensor) {
  return stream << to_string(tensor);
}

}  // namespace weft
