#pragma once

#include <weft/core/device.h>
#include <weft/core/dtype.h>
#include <weft/core/shape.h>

#include <cstddef>
#include <functional>
#include <iosfwd>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace weft {

class MemoryPool;
class Tensor;
class XLink;
struct Storage;
enum class Access : std::uint8_t;

struct TensorOptions {
  DType dtype = DType::F32;
  Device device = default_device();
  /// The pool to place the tensor in; by default `current_pool(device)`.
  MemoryPool* pool = nullptr;
};

/// That a tensor is softmax's or log-softmax's result, with rows of `classes` elements `inner`
/// apart.
struct SoftmaxNote {
  bool logarithmic;
  int64_t classes, inner;
};

using Tensors = std::vector<Tensor>;
/// Called in turn with a tensor's gradient. A defined result replaces it.
using GradientHooks = std::vector<std::shared_ptr<std::function<Tensor(const Tensor&)>>>;

/// A handle to a strided view of shared storage. Copying the handle copies no elements.
class Tensor {
 public:
  /// No tensor: what an absent bias, mask or gradient is.
  Tensor() = default;

  bool defined() const { return impl_ != nullptr; }
  const Shape& shape() const;
  const Strides& strides() const;
  int rank() const { return shape().rank(); }
  int64_t size(int axis) const { return shape()[shape().resolve_axis("size", axis)]; }
  int64_t numel() const { return shape().numel(); }
  DType dtype() const;
  Device device() const;
  TensorOptions options() const { return {.dtype = dtype(), .device = device()}; }
  bool is_contiguous() const;

  /// The elements in row-major order, copied to the host and converted to T.
  template <class T>
  std::vector<T> to_vector() const {
    if constexpr (std::is_same_v<T, bool>) {
      const std::vector<double> numbers = to_vector<double>();
      return {numbers.begin(), numbers.end()};
    } else {
      std::vector<T> values(numel());
      read(values.data(), dtype_of<T>());
      return values;
    }
  }
  /// The only element, converted to T.
  template <class T>
  T item() const {
    check_single_element();
    return to_vector<T>()[0];
  }

  /// The first element, in the device's memory, for work that is about to be queued on the current
  /// stream. The mutable forms count as a change in place.
  const std::byte* bytes() const;
  std::byte* mutable_bytes() const;
  template <class T>
  const T* data() const {
    check_dtype(dtype_of<T>());
    return reinterpret_cast<const T*>(bytes());
  }
  template <class T>
  T* mutable_data() const {
    check_dtype(dtype_of<T>());
    return reinterpret_cast<T*>(mutable_bytes());
  }

  /// Makes this a leaf whose gradient `backward` fills in.
  Tensor require_grad(bool required = true) const;
  bool requires_grad() const;
  /// A leaf's accumulated gradient; not defined until one arrives.
  Tensor grad() const;
  void clear_grad() const;
  /// The link to the op that made this tensor; null for leaves and where no gradient is needed.
  const std::shared_ptr<XLink>& link() const;

  // For ops and the backward engine.

  /// The same storage seen another way, with no link. `shift` moves the first element.
  Tensor view(const Shape& shape, const Strides& strides, int64_t shift = 0) const;
  Storage& storage() const;
  /// Of the first element in the storage, in elements.
  int64_t offset() const;
  std::uint64_t version() const;
  bool is(const Tensor& other) const { return impl_ == other.impl_; }
  /// The same for two handles exactly if one `is` the other.
  const void* identity() const { return impl_.get(); }
  /// Whether it is contiguous, and no other handle, view or lender can see its elements.
  bool is_own_block() const;
  void set_link(std::shared_ptr<XLink> link) const;
  /// For an op that has overwritten it: drops its link, and outdates the other views of its
  /// storage.
  void start_new_history() const;
  bool has_outdated_history() const;
  /// Lasts until the next write, and passes to views of all the elements in the same order. Unlike
  /// a link, it is there under NoGrad too.
  void set_softmax_note(const SoftmaxNote& note) const;
  std::optional<SoftmaxNote> softmax_note() const;
  Tensor& grad_slot() const;
  /// A leaf's. Those of an op's result are on its link.
  GradientHooks& hooks() const;

 private:
  struct Impl;
  friend Tensor empty(const Shape& shape, const TensorOptions& options);
  friend Tensor from_memory(void* data, const Shape& shape, const Strides& strides,
                            const TensorOptions& options, std::shared_ptr<void> owner);

  Impl& impl() const {
    if (!defined()) fail_as_undefined();
    return *impl_;
  }
  [[noreturn]] static void fail_as_undefined();
  std::byte* address_for(Access access) const;
  void read(void* values, DType as) const;
  void check_dtype(DType expected) const;
  void check_single_element() const;

  std::shared_ptr<Impl> impl_;
};

// Here, so that an op's many questions about its inputs cost no calls.
struct Tensor::Impl {
  /// Null `given_strides` are packed ones.
  Impl(std::shared_ptr<Storage> memory, int64_t first, const Shape& given_shape,
       const Strides* given_strides, DType type);

  std::shared_ptr<Storage> storage;
  int64_t offset;
  Shape shape;
  Strides strides;
  Device device;
  DType dtype;
  bool is_contiguous = true, requires_grad = false;
  std::uint64_t history;
  std::shared_ptr<XLink> link;
  Tensor grad;
  GradientHooks hooks;
  std::optional<SoftmaxNote> note;
  std::uint64_t note_version = 0;
};

inline const Shape& Tensor::shape() const { return impl().shape; }
inline const Strides& Tensor::strides() const { return impl().strides; }
inline DType Tensor::dtype() const { return impl().dtype; }
inline Device Tensor::device() const { return impl().device; }
inline bool Tensor::is_contiguous() const { return impl().is_contiguous; }
inline bool Tensor::requires_grad() const { return defined() && impl_->requires_grad; }
inline const std::shared_ptr<XLink>& Tensor::link() const { return impl().link; }
inline Storage& Tensor::storage() const { return *impl().storage; }

/// A contiguous tensor whose elements are not initialised.
Tensor empty(const Shape& shape, const TensorOptions& options = {});
/// A contiguous tensor holding a copy of host memory.
Tensor from_bytes(std::span<const std::byte> bytes, const Shape& shape,
                  const TensorOptions& options);

/// A view of the device's memory, with no copy. `owner` is kept for as long as that is in use.
Tensor from_memory(void* data, const Shape& shape, const Strides& strides,
                   const TensorOptions& options, std::shared_ptr<void> owner);

template <class T>
Tensor from_values(const std::vector<T>& values, const Shape& shape,
                   Device device = default_device()) {
  if constexpr (std::is_same_v<T, bool>) {
    const std::vector<std::uint8_t> flags(values.begin(), values.end());
    return from_bytes(std::as_bytes(std::span(flags)), shape, {DType::Bool, device});
  } else {
    return from_bytes(std::as_bytes(std::span(values)), shape, {dtype_of<T>(), device});
  }
}

/// Values, shape and dtype; long axes are shortened to their ends.
std::string to_string(const Tensor& tensor);
std::ostream& operator<<(std::ostream& stream, const Tensor& tensor);

}  // namespace weft
