#include <weft/core/capture.h>
#include <weft/core/check.h>
#include <weft/core/device_memory.h>
#include <weft/core/recycling.h>
#include <weft/core/storage.h>
#include <weft/core/tensor.h>

#include <algorithm>

namespace weft {
namespace {

std::size_t byte_size(const Shape& shape, DType dtype) {
  // Empty axes count as 1 in the overflow check, since strides skip them too.
  int64_t bound = size_of(dtype);
  for (const int64_t size : shape) {
    WEFT_CHECK(size >= 0, "shape {} has a negative size", shape);
    WEFT_CHECK(!__builtin_mul_overflow(bound, std::max<int64_t>(size, 1), &bound),
               "shape {} is too large", shape);
  }
  return shape.numel() * size_of(dtype);
}

bool are_packed(const Shape& shape, const Strides& strides) {
  int64_t packed = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    if (shape[axis] != 1 && strides[axis] != packed) return shape.numel() == 0;
    packed *= shape[axis];
  }
  return true;
}

template <class From, class To>
To* gather(const From* from, To* to, const Tensor& layout, int axis) {
  if (axis == layout.rank()) {
    *to = converted<To>(*from);
    return to + 1;
  }
  for (int64_t i = 0; i < layout.shape()[axis]; ++i) {
    to = gather(from + i * layout.strides()[axis], to, layout, axis + 1);
  }
  return to;
}

}  // namespace

Tensor::Impl::Impl(std::shared_ptr<Storage> memory, int64_t first, const Shape& given_shape,
                   const Strides* given_strides, DType type)
    : storage(std::move(memory)),
      offset(first),
      shape(given_shape),
      strides(given_strides != nullptr ? *given_strides : packed_strides(given_shape)),
      device(storage->device),
      dtype(type),
      is_contiguous(given_strides == nullptr || are_packed(shape, strides)),
      history(storage->histories) {}

void Tensor::fail_as_undefined() {
  fail(
      "this tensor is not defined: it was never assigned, or is a gradient that has not been "
      "computed");
}

std::uint64_t Tensor::version() const { return storage().version; }
Tensor Tensor::grad() const { return impl().grad; }
Tensor& Tensor::grad_slot() const { return impl().grad; }
GradientHooks& Tensor::hooks() const { return impl().hooks; }
void Tensor::clear_grad() const { impl().grad = {}; }

bool Tensor::is_own_block() const {
  return impl_.use_count() == 1 && impl_->storage.use_count() == 1 && is_contiguous() &&
         !impl_->storage->block.is_borrowed();
}

std::byte* Tensor::address_for(Access access) const {
  Storage& memory = storage();
  if (memory.before_access) memory.before_access();
  if (memory.device.is_gpu()) {
    Capture* capture = Capture::active(memory.device);
    capture != nullptr ? capture->note(impl_->storage, access) : memory.block.prepare_for(access);
  }
  return memory.block.data() + impl_->offset * size_of(impl_->dtype);
}

const std::byte* Tensor::bytes() const { return address_for(Access::Read); }

std::byte* Tensor::mutable_bytes() const {
  // Threads that write at once may count as one write, which is change enough.
  std::atomic<std::uint64_t>& version = storage().version;
  version.store(version.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  return address_for(Access::Write);
}

Tensor Tensor::require_grad(bool required) const {
  WEFT_CHECK(!required || is_floating(dtype()), "require_grad: {} tensors have no gradient",
             dtype());
  WEFT_CHECK(required || !link(), "require_grad: this tensor is an op's result; detach it instead");
  impl().requires_grad = required;
  return *this;
}

void Tensor::set_link(std::shared_ptr<XLink> link) const {
  impl().requires_grad = link != nullptr;
  impl_->link = std::move(link);
}

void Tensor::start_new_history() const {
  set_link(nullptr);
  impl_->history = ++storage().histories;
}

int64_t Tensor::offset() const { return impl().offset; }

bool Tensor::has_outdated_history() const { return impl().history != storage().histories; }

Tensor Tensor::view(const Shape& shape, const Strides& strides, int64_t shift) const {
  const Impl& self = impl();
  Tensor result;
  result.impl_ =
      detail::make_recycled<Impl>(self.storage, self.offset + shift, shape, &strides, self.dtype);
  if (self.note && result.numel() == numel() && is_contiguous() && result.is_contiguous()) {
    result.impl_->note = self.note;
    result.impl_->note_version = self.note_version;
  }
  return result;
}

void Tensor::set_softmax_note(const SoftmaxNote& note) const {
  impl().note = note;
  impl_->note_version = version();
}

std::optional<SoftmaxNote> Tensor::softmax_note() const {
  return impl().note_version == version() ? impl_->note : std::nullopt;
}

void Tensor::read(void* values, DType as) const {
  if (numel() == 0) return;
  DeviceMemory& memory = device_memory(device());
  if (as == dtype() && is_contiguous()) {
    memory.download(values, bytes(), numel() * size_of(as));
    return;
  }
  int64_t extent = 1;
  for (int axis = 0; axis < rank(); ++axis) extent += (shape()[axis] - 1) * strides()[axis];
  visit_dtype(dtype(), [&]<class From>(From) {
    const auto staged = std::make_unique_for_overwrite<From[]>(extent);
    memory.download(staged.get(), bytes(), extent * sizeof(From));
    visit_dtype(as,
                [&]<class To>(To) { gather(staged.get(), static_cast<To*>(values), *this, 0); });
  });
}

void Tensor::check_dtype(DType expected) const {
  WEFT_CHECK(dtype() == expected, "data: the tensor holds {}, not {}", dtype(), expected);
}

void Tensor::check_single_element() const {
  WEFT_CHECK(numel() == 1, "item: shape {} does not have exactly one element", shape());
}

Tensor empty(const Shape& shape, const TensorOptions& options) {
  MemoryPool& pool = options.pool != nullptr ? *options.pool : current_pool(options.device);
  WEFT_CHECK(pool.device() == options.device, "a pool on {} cannot hold a tensor on {}",
             pool.device(), options.device);
  auto storage = detail::make_recycled<Storage>(pool, byte_size(shape, options.dtype));
  storage->made_in_capture = Capture::active_id();
  Tensor result;
  result.impl_ =
      detail::make_recycled<Tensor::Impl>(std::move(storage), 0, shape, nullptr, options.dtype);
  return result;
}

Tensor from_memory(void* data, const Shape& shape, const Strides& strides,
                   const TensorOptions& options, std::shared_ptr<void> owner) {
  if (byte_size(shape, options.dtype) == 0) return empty(shape, options);
  WEFT_CHECK(strides.rank() == shape.rank() &&
                 std::ranges::all_of(strides, [](int64_t stride) { return stride >= 0; }),
             "from_memory: shape {} needs a stride of 0 or more for each axis, not {}", shape,
             strides);
  WEFT_CHECK(
      data != nullptr && reinterpret_cast<std::uintptr_t>(data) % size_of(options.dtype) == 0,
      "from_memory: {} elements cannot start at address {}", options.dtype, data);
  if (!owner) owner = std::make_shared<int>();
  Tensor result;
  result.impl_ = detail::make_recycled<Tensor::Impl>(
      std::make_shared<Storage>(options.device, static_cast<std::byte*>(data), std::move(owner)), 0,
      shape, &strides, options.dtype);
  return result;
}

Tensor from_bytes(std::span<const std::byte> bytes, const Shape& shape,
                  const TensorOptions& options) {
  WEFT_CHECK(bytes.size() == byte_size(shape, options.dtype), "{} values do not fill shape {}",
             bytes.size() / size_of(options.dtype), shape);
  Tensor result = empty(shape, options);
  device_memory(options.device).upload(result.mutable_bytes(), bytes.data(), bytes.size());
  return result;
}

}  // namespace weft
