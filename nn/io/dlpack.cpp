#include <dlpack/dlpack.h>
#include <weft/autograd/xlink.h>
#include <weft/core/check.h>
#include <weft/core/stream.h>
#include <weft/nn/io/dlpack.h>

#include <algorithm>

namespace weft {
namespace {

constexpr std::uint8_t bool_code = 6;  // which DLPack names from 0.8 on
constexpr std::pair<DType, std::uint8_t> type_codes[] = {
    {DType::F32, kDLFloat},   {DType::F64, kDLFloat}, {DType::F16, kDLFloat},
    {DType::BF16, kDLBfloat}, {DType::I32, kDLInt},   {DType::I64, kDLInt},
    {DType::Bool, bool_code}};

struct Export {
  Tensor tensor;
  Shape shape = tensor.shape();
  Strides strides = tensor.strides();
  DLManagedTensor managed{};  // NOLINT(bugprone-invalid-enum-default-initialization): set later
};

DType dtype_from(DLDataType type) {
  const auto* found = std::ranges::find_if(type_codes, [&](const auto& known) {
    return known.second == type.code && 8 * size_of(known.first) == type.bits && type.lanes == 1;
  });
  WEFT_CHECK(found != std::end(type_codes),
             "from_dlpack: no dtype has type code {}, {} bits and {} lanes", type.code, type.bits,
             type.lanes);
  return found->first;
}

Device device_from(DLDevice device) {
  if (device.device_type == kDLCPU || device.device_type == kDLCUDAHost) return Device::cpu();
  WEFT_CHECK(device.device_type == kDLCUDA,
             "from_dlpack: device type {} is neither the CPU nor CUDA",
             static_cast<int>(device.device_type));
  return Device::cuda(device.device_id);
}

}  // namespace

DLManagedTensor* to_dlpack(const Tensor& x) {
  WEFT_CHECK(x.device() != Device::meta(), "to_dlpack: a tensor on the meta device has no memory");
  auto owner = std::make_unique<Export>(Export{detach(x)});
  DLTensor& shared = owner->managed.dl_tensor;
  shared.data = const_cast<std::byte*>(x.bytes());
  shared.device = {x.device().is_gpu() ? kDLCUDA : kDLCPU, x.device().index};
  shared.ndim = x.rank();
  shared.dtype = {
      std::ranges::find(type_codes, x.dtype(), &std::pair<DType, std::uint8_t>::first)->second,
      static_cast<std::uint8_t>(8 * size_of(x.dtype())), 1};
  shared.shape = &owner->shape[0];
  shared.strides = &owner->strides[0];
  owner->managed.manager_ctx = owner.get();
  owner->managed.deleter = [](DLManagedTensor* self) {
    delete static_cast<Export*>(self->manager_ctx);
  };
  synchronize(x.device());
  return &owner.release()->managed;
}

Tensor from_dlpack(DLManagedTensor* managed) {
  WEFT_CHECK(managed != nullptr, "from_dlpack: the pointer is null");
  const DLTensor& shared = managed->dl_tensor;
  WEFT_CHECK(shared.ndim >= 0 && shared.ndim <= Shape::max_rank,
             "from_dlpack: a tensor has at most {} axes, not {}", Shape::max_rank, shared.ndim);
  const auto per_axis = [&](const int64_t* numbers) {
    return Shape(std::span(numbers, shared.ndim));
  };
  const Shape shape = per_axis(shared.shape);
  // The owner is given its tensor only when nothing can fail any more.
  const auto release = [](DLManagedTensor* self) {
    if (self->deleter != nullptr) self->deleter(self);
  };
  const auto owner = std::make_shared<std::unique_ptr<DLManagedTensor, void (*)(DLManagedTensor*)>>(
      nullptr, release);
  Tensor x =
      from_memory(static_cast<std::byte*>(shared.data) + shared.byte_offset, shape,
                  shared.strides != nullptr ? per_axis(shared.strides) : packed_strides(shape),
                  {dtype_from(shared.dtype), device_from(shared.device)}, owner);
  owner->reset(managed);
  return x;
}

}  // namespace weft
