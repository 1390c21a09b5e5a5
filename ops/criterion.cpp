#include <weft/ops/criterion.h>
#include <weft/ops/elementwise.h>
#include <weft/ops/index.h>
#include <weft/ops/reduce.h>
#include <weft/ops/support.h>
#include <weft/ops/view.h>

#include <algorithm>
#include <utility>

namespace weft {
namespace {

/// Null for a tensor that is not defined.
template <class T = void>
const T* from_element(const Tensor& x, int64_t element) {
  return x.defined() ? reinterpret_cast<const T*>(x.bytes() + element * size_of(x.dtype()))
                     : nullptr;
}

}  // namespace

Criterion::Criterion(const char* op, Loss rule, Scores kind, const Shape& shape,
                     const TensorOptions& scores, const Gold& gold, const LossOptions& options,
                     Reduction by_default)
    : op_(op),
      rule_(rule),
      kind_(kind),
      axes_(op, shape, options.axis),
      compute_{compute_dtype(scores.dtype), scores.device},
      reduction_(options.reduction.value_or(by_default)),
      smoothing_(options.smoothing) {
  WEFT_CHECK(smoothing_ >= 0 && smoothing_ <= 1, "{}: smoothing must be from 0 to 1, not {}", op,
             smoothing_);
  WEFT_CHECK(smoothing_ == 0 || rule != Loss::OneHotError,
             "{}: OneHotError takes no smoothing, which would leave no class with gold 1", op);
  take_gold(gold, shape);

  if (const Tensor& weights = options.class_weights; weights.defined()) {
    WEFT_CHECK(rule == Loss::CrossEntropy, "{}: only cross-entropy takes class weights", op);
    WEFT_CHECK(weights.shape() == Shape{layout().classes},
               "{}: class weights of shape {} do not fit {} classes", op, weights.shape(),
               layout().classes);
    tensors_[ClassWeights] = constant(weights, "class weights");
  }
  Tensor row_weights = options.row_weights;
  if (row_weights.defined()) {
    WEFT_CHECK(broadcasts_to(row_weights.shape(), axes_.rows),
               "{}: row weights of shape {} do not fit rows of shape {}", op, row_weights.shape(),
               axes_.rows);
    row_weights = constant(expand(row_weights, axes_.rows), "row weights");
  }
  tensors_[Shares] = empty_losses();
  backend(compute_.device)
      .gold.row_shares({op, compute_.dtype, layout(), gold_input(0), options.ignore_index,
                        launch::input(row_weights), reduction_ == Reduction::Mean,
                        shares().mutable_bytes()});
}

Tensor Criterion::constant(const Tensor& given, std::string_view what) const {
  WEFT_CHECK(!needs_grad(given), "{}: {} cannot get a gradient; detach them", op_, what);
  WEFT_CHECK(given.device() == compute_.device, "{}: the {} are on {}, not {}", op_, what,
             given.device(), compute_.device);
  return launch::packed(to(given, compute_.dtype));
}

void Criterion::take_gold(const Gold& gold, const Shape& shape) {
  const auto check_shape = [&](std::string_view form, const Shape& given, const Shape& needed) {
    WEFT_CHECK(given == needed, "{}: an input of shape {} needs {} of shape {}, not {}", op_, shape,
               form, needed, given);
  };
  if (const SparseTensor* entries = gold.sparse()) {
    check_shape("sparse gold", entries->shape(), shape);
    return take_entries(*entries);
  }
  const Tensor& given = *gold.tensor();
  WEFT_CHECK(given.defined(), "{}: the gold is not defined", op_);
  WEFT_CHECK(given.device() == compute_.device, "{}: the gold is on {}, not {}", op_,
             given.device(), compute_.device);
  if (is_floating(given.dtype())) {
    WEFT_CHECK(given.shape() != axes_.rows, "{}: labels must be integers, not {}", op_,
               given.dtype());
    check_shape("dense gold", given.shape(), shape);
    const bool read_as_it_is = compute_dtype(given.dtype()) == compute_.dtype;
    tensors_[Dense] = contiguous(read_as_it_is ? given : to(given, compute_.dtype));
  } else {
    check_shape("labels", given.shape(), axes_.rows);
    tensors_[Labels] = packed_indices(op_, given, given);
  }
}

void Criterion::take_entries(const SparseTensor& gold) {
  const Tensor values = constant(gold.values(), "sparse gold's values");
  const Tensor coordinates = packed_indices(op_, gold.coordinates(), values);
  tensors_[RowStarts] = empty({layout().rows() + 1}, coordinates.options());
  tensors_[EntryClasses] = empty(values.shape(), coordinates.options());
  tensors_[EntryValues] = empty(values.shape(), compute_);
  backend(compute_.device)
      .gold.sort_entries(
          {op_, compute_.dtype, gold.shape(), layout(), values.numel(), coordinates.data<int64_t>(),
           values.bytes(), tensors_[RowStarts].mutable_data<int64_t>(),
           tensors_[EntryClasses].mutable_data<int64_t>(), tensors_[EntryValues].mutable_bytes()});
}

GoldInput Criterion::gold_input(int64_t first_row) const {
  const Tensor& dense = tensors_[Dense];
  return {from_element(dense, first_row * layout().classes),
          dense.defined() ? dense.dtype() : compute_.dtype,
          from_element<int64_t>(tensors_[Labels], first_row),
          from_element<int64_t>(tensors_[RowStarts], first_row),
          from_element<int64_t>(tensors_[EntryClasses], 0),
          launch::input(tensors_[EntryValues]),
          smoothing_,
          launch::input(tensors_[ClassWeights])};
}

void Criterion::evaluate(const Tensor& scores, const Tensor& losses, GradientOf of, Output gradient,
                         int64_t first) const {
  RowLayout part = layout();
  if (part.inner == 1 && part.classes > 0) part.outer = scores.numel() / part.classes;
  if (!scores.is_contiguous()) part.gap = scores.strides()[0] - part.classes;
  void* own_losses =
      losses.defined() ? losses.mutable_bytes() + first * size_of(losses.dtype()) : nullptr;
  launch::on(scores).loss.evaluate({scores.dtype(), part, rule_, kind_, scores.bytes(),
                                    gold_input(first), from_element(shares(), first), own_losses,
                                    of, gradient});
}

Tensor Criterion::drop_padding(int64_t least) {
  if (reduction_ == Reduction::None || !tensors_[Labels].defined()) return {};
  const std::vector<double> all = shares().to_vector<double>();
  const int64_t padding = std::ranges::count(all, 0.0);
  if (padding < least || padding == std::ssize(all)) return {};
  std::vector<int64_t> kept;
  for (int64_t row = 0; row < std::ssize(all); ++row) {
    if (all[row] != 0) kept.push_back(row);
  }
  axes_ = ClassAxes(op_, {std::ssize(kept), layout().classes}, -1);
  const Tensor rows = from_values<int64_t>(kept, axes_.rows, compute_.device);
  for (const Part part : {Labels, Shares})
    tensors_[part] = index_select(reshape(tensors_[part], {-1}), 0, rows);
  return rows;
}

Tensor Criterion::empty_losses() const { return empty(axes_.rows, compute_); }

Tensor Criterion::reduce(const Tensor& losses) const {
  return reduction_ == Reduction::None ? losses : sum(losses);  // the shares hold a mean's divisor
}

std::vector<Tensor> Criterion::save(std::initializer_list<Tensor> more) {
  std::vector<Tensor> saved = std::exchange(tensors_, {});
  saved.insert(saved.end(), more);
  return saved;
}

Criterion Criterion::restored(BackwardStep& step) const {
  Criterion whole = *this;
  for (int part = 0; part < PartCount; ++part)
    whole.tensors_.push_back(std::move(step.saved(part)));
  whole.tensors_[Shares] = scaled(std::move(whole.tensors_[Shares]), step.packed_upstream());
  return whole;
}

void Criterion::add_divisor_gradient(BackwardStep& step, int input, const Tensor& loss) const {
  if (!step.wants(input) || reduction_ != Reduction::Mean || !tensors_[ClassWeights].defined())
    return;
  const auto [outer, classes, inner, gap] = layout();
  const Tensor by_row = reshape(shares() * -loss, {outer, 1, inner});
  step.add(input,
           reshape(by_row * reshape(tensors_[ClassWeights], {classes, 1}), step.shape(input)));
}

Tensor scaled(Tensor x, const Tensor& factors) {
  if (!x.is_own_block()) x = launch::clone(x);
  launch::on(x).loss.scale(
      {x.dtype(), x.numel(), factors.bytes(), factors.numel() == 1, x.mutable_bytes()});
  return x;
}

}  // namespace weft
