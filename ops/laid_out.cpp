#include <weft/core/storage.h>
#include <weft/ops/create.h>
#include <weft/ops/laid_out.h>
#include <weft/ops/reduce.h>
#include <weft/ops/support.h>
#include <weft/ops/view.h>

namespace weft {
namespace {

const LaidOutKernels& kernels() { return backend(Device::cpu()).laid_out; }

}  // namespace

bool LaidOut::is_possible(const TensorOptions& options) {
  return options.dtype == DType::F32 && backend(options.device).laid_out.lay_out != nullptr;
}

Tensor LaidOut::reserve(const Shape& shape) {
  // A pool of their own, where nothing else touches the pages.
  static auto* untouched = new MemoryPool({.device = Device::cpu()});
  return empty(shape, {DType::F32, Device::cpu(), untouched});
}

LaidOut::LaidOut(const Tensor& weight, bool as_int8)
    : panels_{weight.size(0), weight.size(1), as_int8, nullptr, nullptr, nullptr},
      version_(weight.version()) {
  WEFT_CHECK(!as_int8 || panels_.in <= Panels::widest_int8,
             "an int8 matrix can have at most {} columns, not {}", Panels::widest_int8, panels_.in);
  const int64_t padded_rows = panels_.blocks() * Panels::block_rows;
  words_ = empty({padded_rows, panels_.depth()}, {DType::I32, Device::cpu()});
  panels_.words = words_.mutable_bytes();
  if (!as_int8) return;
  scales_and_sums_ = empty({2 * padded_rows}, {DType::F32, Device::cpu()});
  panels_.scales = scales_and_sums_.mutable_data<float>();
  panels_.sums = panels_.scales + padded_rows;
}

void LaidOut::assign(const Tensor& weight, bool as_int8, const void* rows, const float* scales) {
  const auto made = std::make_shared<LaidOut>(weight, as_int8);
  kernels().lay_out({made->panels_, rows, scales});
  Storage& storage = weight.storage();
  storage.laid_out = made;
  storage.before_access = [self = made.get(), plain = storage.block.data()] {
    if (self->before_use) self->before_use();
    std::call_once(self->made_plain_, [&] {
      kernels().rows({self->panels_, self->panels_.out, nullptr, reinterpret_cast<float*>(plain)});
    });
  };
}

void LaidOut::assign(const Tensor& weight, const Tensor& values, bool as_int8) {
  assign(weight, as_int8, launch::packed(launch::converted(values, DType::F32)).bytes(), nullptr);
}

void LaidOut::assign(const Tensor& weight, const std::int8_t* integers, const Tensor& scales) {
  assign(weight, true, integers, launch::packed(scales).data<float>());
}

const LaidOut* LaidOut::of(const Tensor& weight) {
  const LaidOut* found = weight.storage().laid_out.get();
  const bool is_it = found != nullptr && found->version_ == weight.version() &&
                     weight.rank() == 2 && weight.shape()[0] == found->panels_.out &&
                     weight.shape()[1] == found->panels_.in && weight.is_contiguous();
  if (is_it && found->before_use) found->before_use();
  return is_it ? found : nullptr;
}

bool LaidOut::is_finite() const {
  const Tensor nothing = zeros({panels_.in}, {DType::F32, Device::cpu()});
  return sum(project(nothing, {}, {})).item<float>() == 0;  // 0 times anything else is NaN
}

Tensor LaidOut::scales() const { return slice(scales_and_sums_, 0, 0, panels_.out); }

Tensor LaidOut::rows(const Tensor& ids) const {
  Shape shape = ids.defined() ? ids.shape() : Shape{panels_.out};
  const int64_t count = shape.numel();
  shape.push_back(panels_.in);
  Tensor y = empty(shape, {DType::F32, Device::cpu()});
  kernels().rows(
      {panels_, count, static_cast<const int64_t*>(launch::input(ids)), y.mutable_data<float>()});
  return y;
}

Tensor LaidOut::project(const Tensor& x, const Tensor& bias,
                        std::optional<UnaryOp> activation) const {
  Tensor y = empty(x.shape().with(x.rank() - 1, panels_.out), x.options());
  kernels().multiply({panels_, x.shape().numel(0, x.rank() - 1), launch::packed(x).data<float>(),
                      static_cast<const float*>(launch::input(launch::packed(bias))), activation,
                      y.mutable_data<float>()});
  return y;
}

}  // namespace weft
