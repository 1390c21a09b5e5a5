#pragma once

#include <weft/autograd/mode.h>
#include <weft/core/recycling.h>
#include <weft/core/tensor.h>

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string_view>
#include <vector>

namespace weft {

class BackwardStep;

namespace detail {

/// A tensor in a braced list, without the cost of copying its handle.
struct Listed {
  Listed(const Tensor& x) : tensor(&x) {}
  operator const Tensor&() const { return *tensor; }

  const Tensor* tensor;
};

}  // namespace detail

/// The edge from an op's inputs to its result. It owns only backwards, and holds no input's
/// elements unless the op saved them.
class XLink {
 public:
  /// An input that needs a gradient has either a link or is a leaf.
  struct Input {
    explicit Input(const Tensor& x);

    std::shared_ptr<XLink> link;
    Tensor leaf;
    Shape shape;
    TensorOptions options;

    bool needs_grad() const { return link != nullptr || leaf.defined(); }
  };

  struct Parameter {
    template <class Number>
    Parameter(std::string_view key, Number number)
        : name(key), value(static_cast<double>(number)) {}

    std::string_view name;
    double value;
  };

  struct Saved {
    Tensor tensor;
    std::uint64_t version;
  };

  /// A braced list of tensors or a vector of them, for the length of a call.
  class TensorList {
   public:
    TensorList(std::initializer_list<detail::Listed> list)
        : TensorList(list.begin(), nullptr, list.size()) {}
    TensorList(const std::vector<Tensor>& list) : TensorList(nullptr, list.data(), list.size()) {}

    std::size_t size() const { return size_; }
    const Tensor& operator[](std::size_t i) const {
      return listed_ != nullptr ? *listed_[i].tensor : stored_[i];
    }

   private:
    TensorList(const detail::Listed* listed, const Tensor* stored, std::size_t size)
        : listed_(listed), stored_(stored), size_(size) {}

    const detail::Listed* listed_;
    const Tensor* stored_;
    std::size_t size_;
  };

  /// What an op tells `record`. Names must outlive the link. Any of the tensors may be undefined.
  struct Description {
    std::string_view name;
    TensorList inputs;
    TensorList saved = std::initializer_list<detail::Listed>();
    std::initializer_list<Parameter> parameters{};
  };

  template <class T>
  using List = detail::RecycledVector<T>;
  using Function = std::function<void(BackwardStep&)>;

  /// While it lives, it is told of each link that this thread makes.
  class Listener {
   public:
    explicit Listener(std::function<void(const std::shared_ptr<XLink>&)> on_link);
    Listener(const Listener&) = delete;
    Listener& operator=(const Listener&) = delete;
    ~Listener();

    static bool is_active();

   private:
    friend class XLink;

    std::function<void(const std::shared_ptr<XLink>&)> on_link_;
    Listener* outer_;
  };

  /// Makes a link, and gives it to `result`.
  static void attach(const Tensor& result, const Description& description, Function backward);

  XLink(const Tensor& result, const Description& description, Function backward);
  XLink(const XLink&) = delete;
  XLink& operator=(const XLink&) = delete;
  ~XLink();

  std::string_view name() const { return name_; }
  const List<Input>& inputs() const { return inputs_; }
  const List<Parameter>& parameters() const { return parameters_; }
  /// Throws if there is none of that name.
  double parameter(std::string_view name) const;
  /// Empty once backward has passed through.
  const List<Saved>& saved() const { return saved_; }
  /// Greater than that of every link behind this one.
  std::uint64_t sequence() const { return sequence_; }

  /// Throws if a saved tensor has been changed in place, or freed by an earlier backward pass.
  void check_saved() const;
  /// Whether the result lies in the first input's storage.
  bool is_view() const { return is_view_; }
  GradientHooks& hooks() { return hooks_; }

  /// Lets go of the saved tensors. `refill` is to bring them back with `take_saved_from`.
  void drop_saved(const std::shared_ptr<std::function<void()>>& refill);
  /// From a link of the same op on the same shapes; false if it is not one.
  bool take_saved_from(const XLink& twin);
  /// Brings back what was dropped, if anything was.
  void refill_saved();

 private:
  friend class BackwardStep;

  std::string_view name_;
  std::uint64_t sequence_;
  List<Input> inputs_;
  List<Parameter> parameters_;
  List<Saved> saved_;
  std::shared_ptr<std::function<void()>> refill_;
  GradientHooks hooks_;
  bool saved_freed_ = false, is_view_ = false;
  Function backward_;
};

/// Whether an op run now should prepare a gradient for `x`.
inline bool needs_grad(const Tensor& x) { return x.requires_grad() && grad_enabled(); }

/// Throws if an op has written its result over `x`'s storage through another view, so that `x`'s
/// link no longer tells how its elements came about.
void check_history(std::string_view op, const Tensor& x);

/// Links `result` to the op's inputs if any of them needs a gradient, and returns it.
template <class Backward>
Tensor record(const Tensor& result, const XLink::Description& description, Backward backward) {
  if (!grad_enabled()) return result;
  bool needed = false;
  for (std::size_t i = 0; i < description.inputs.size(); ++i) {
    const Tensor& input = description.inputs[i];
    if (input.defined()) check_history(description.name, input);
    needed = needed || input.requires_grad();
  }
  if (needed) XLink::attach(result, description, std::move(backward));
  return result;
}

/// 0 for a tensor that is not defined.
std::vector<std::uint64_t> versions_of(const Tensors& tensors);

/// The same elements, cut off from the graph.
inline Tensor detach(const Tensor& x) { return x.view(x.shape(), x.strides()); }

}  // namespace weft
