#include "ops.h"

#include <weft/core/check.h>
#include <weft/weft.h>

namespace weft::bench {
namespace {

constexpr std::string_view with_gradient = "+grad";

struct Inputs {
  int64_t rows, columns;
  std::string layout;
  DType dtype;

  Tensor laid_out(const Tensor& values) const {
    if (layout == "transposed") return transpose(contiguous(transpose(values)));
    if (layout == "sliced") return slice(pad(values, {3, 4}), 1, 3, -4);
    WEFT_CHECK(layout == "packed", "the layout must be packed, transposed or sliced, not {}",
               layout);
    return values;
  }
  Tensor normal(const Shape& shape) const { return randn(shape, {dtype}); }

  Tensor x = laid_out(normal({rows, columns})), y = laid_out(normal({rows, columns}));
  Tensor positive = laid_out(rand({rows, columns}, {dtype}) + 0.5);
  Tensor mask = laid_out(x > 0), other_mask = laid_out(y > 0);
  Tensor places = laid_out(random_ids({rows, columns}, columns));
  Tensor row_ids = random_ids({rows}, rows), column_ids = random_ids({columns}, columns);
  Tensor row = normal({columns}), table = normal({rows, columns}), target = normal({rows, columns});
  Tensor filters = normal({rows / 8, rows / 8, 3}), channel_filters = normal({rows / 8, 1, 3});
  SparseTensor thin = sparse_rows(random_ids({rows, 8}, rows), normal({rows, 8}), rows);
  Params params{{.dtype = dtype}};
  LSTM lstm{params.root() / "lstm", columns / 8, columns / 8};
  GRU gru{params.root() / "gru", columns / 8, columns / 8};

  /// [8, rows / 8, columns]
  Tensor batches(const Tensor& matrix) const { return reshape(matrix, {8, -1, columns}); }
  /// [8, 8, rows / 8, columns / 8]
  Tensor heads(const Tensor& matrix) const { return split_heads(batches(matrix), 8); }
  /// [rows / 8, 8, columns / 8]
  Tensor sequences() const { return reshape(slice(x, 1, 0, columns / 8), {-1, 8, columns / 8}); }
};

using Op = Tensor (*)(const Inputs&);

#define OP(name, ...) {name, []([[maybe_unused]] const Inputs& in) { return __VA_ARGS__; }},
#define UNARY(function, ...) OP(#function, function(in.positive))
#define BINARY(function, ...) OP(#function, function(in.positive, in.y))
#define COMPARISON(function, ...) OP(#function, function(in.x, in.y))
#define EACH_AXIS(name, function) OP(name "-0", function(in.x, 0)) OP(name "-1", function(in.x, 1))
#define REDUCTION(function) OP(#function, function(in.x)) EACH_AXIS(#function, function)

const std::map<std::string, Op>& ops() {
  // clang-format off
  static const std::map<std::string, Op> all = {
      WEFT_UNARY_OPS(UNARY)
      WEFT_BINARY_OPS(BINARY)
      WEFT_COMPARISONS(COMPARISON)
      OP("add-number", in.x + 2)
      OP("add-row", in.x + in.row)
      OP("add-packed", in.table + in.x)
      OP("add-i64", in.places + in.places)
      OP("pow-2", pow(in.x, 2))
      OP("and-masks", in.mask && in.other_mask)
      OP("logical_not", !in.mask)
      OP("isnan", isnan(in.x))
      OP("leaky_relu", leaky_relu(in.x))
      OP("hardtanh", hardtanh(in.x))
      OP("clamp", clamp(in.x, -0.5, 2))
      OP("where", where(in.mask, in.x, in.y))
      OP("masked_fill", masked_fill(in.x, in.mask, 0))
      OP("tril", tril(in.x))
      OP("triu", triu(in.x))

      REDUCTION(sum) REDUCTION(mean) REDUCTION(variance) REDUCTION(max) REDUCTION(min)
      REDUCTION(argmax) REDUCTION(argmin)
      OP("sum-mask", sum(in.mask))
      OP("norm", norm(in.x))
      OP("norm-1", norm(in.x, {.axes = 1}))
      EACH_AXIS("cumsum", cumsum)
      OP("sort", sort(in.x).values)
      OP("topk", topk(in.x, 5).values)
      EACH_AXIS("softmax", softmax) EACH_AXIS("log_softmax", log_softmax)
      EACH_AXIS("logsumexp", logsumexp) EACH_AXIS("hardmax", hardmax)

      OP("reshape", reshape(in.x, {-1}))
      OP("permute", permute(in.x, {1, 0}))
      OP("slice", slice(in.x, 1, 2, 7))
      OP("select", select(in.x, 0, 3))
      OP("split", split(in.x, in.columns / 4, 1)[1])
      OP("squeeze", squeeze(unsqueeze(in.x, 1), 1))
      OP("expand", expand(in.x, {2, in.rows, in.columns}))
      OP("unfold", unfold(in.x, 1, 3))
      OP("clone", clone(in.x))
      OP("to-bf16", to(in.x, DType::BF16))
      OP("to-i64", to(in.x, DType::I64))
      OP("concat-0", concat({in.x, in.y}, 0))
      OP("concat-1", concat({in.x, in.y}, 1))
      OP("stack", stack({in.x, in.y}))
      OP("pad", pad(in.x, {1, 2, 3, 4}))
      EACH_AXIS("flip", flip)
      OP("gather", gather(in.x, 1, in.places))
      OP("scatter_add", scatter_add(in.x, 1, in.places, in.y))
      OP("index_select-0", index_select(in.x, 0, in.row_ids))
      OP("index_select-1", index_select(in.x, 1, in.column_ids))
      OP("embedding", embedding(in.row_ids, in.x))
      OP("one_hot", one_hot(in.row_ids, in.rows))
      OP("copy_into", copy_into(in.target, detach(in.x)), in.target)
      OP("fill", fill(in.target, 1), in.target)

      OP("matmul", matmul(in.x, transpose(in.y)))
      OP("matmul-batched", matmul(in.batches(in.x), transpose(in.batches(in.y))))
      OP("matmul-broadcast", matmul(in.batches(in.x), transpose(in.y)))
      OP("matmul-vector", matmul(in.x, in.row))
      OP("matmul-sparse", matmul(in.thin, in.x))
      OP("linear", linear(in.x, in.y, {}, Activation::Relu))
      OP("conv1d", conv1d(in.batches(in.x), in.filters, {}, {.padding = 1}))
      OP("conv1d-depthwise", conv1d(in.batches(in.x), in.channel_filters, {}, {.groups = in.rows / 8}))
      OP("layer_norm", layer_norm(in.x, in.row, in.row))
      OP("rms_norm", rms_norm(in.x, in.row))
      OP("rotary", rotary(in.x, in.table))
      OP("attention", attention(in.heads(in.x), in.heads(in.y), in.heads(in.y), {.causal = true}))
      OP("lstm", in.lstm(in.sequences()).output)
      OP("gru", in.gru(in.sequences()).output)

      OP("zeros", zeros_like(in.x))
      OP("arange", arange(in.x.numel()))
      OP("rand", rand(in.x.shape(), in.x.options()))
      OP("randn", randn(in.x.shape(), in.x.options()))
      OP("multinomial", multinomial(detach(in.positive)))
      OP("dropout", dropout(in.x, 0.1))
  };
  // clang-format on
  return all;
}

/// Makes the inputs require a gradient or not, and returns those that the result depends on.
Tensors leaves_of(Op op, const Inputs& in, bool wanted) {
  Tensors leaves = {in.x, in.y, in.positive, in.row, in.filters, in.channel_filters};
  for (const auto& [name, weight] : in.params.named()) leaves.push_back(weight);
  for (const Tensor& leaf : leaves) leaf.require_grad(wanted).clear_grad();
  if (const Tensor result = op(in); result.requires_grad()) backward(result, ones_like(result));
  std::erase_if(leaves, [](const Tensor& leaf) { return !leaf.grad().defined(); });
  return leaves;
}

}  // namespace

std::vector<std::string> op_names() {
  const Inputs in{8, 8, "packed", DType::F32};
  std::vector<std::string> names;
  for (const auto& [name, op] : ops()) {
    names.push_back(name);
    if (!leaves_of(op, in, true).empty()) names.push_back(name + std::string(with_gradient));
  }
  return names;
}

Workload op_workload(const std::string& name, const Shape& shape, const std::string& layout,
                     DType dtype) {
  const bool goes_back = name.ends_with(with_gradient);
  const auto found =
      ops().find(name.substr(0, name.size() - (goes_back ? with_gradient.size() : 0)));
  WEFT_CHECK(found != ops().end(), "unknown op {}; --list-ops lists them", name);
  WEFT_CHECK(shape.rank() == 2 && shape[0] % 8 == 0 && shape[1] % 8 == 0,
             "an op's shape must be two multiples of 8, not {}", shape);
  const Inputs in{shape[0], shape[1], layout, dtype};
  const Op op = found->second;
  const Tensors leaves = leaves_of(op, in, goes_back);
  if (!goes_back) return {[=] { op(in); }};
  // Such a gradient comes from the next op, so it is laid out like the result.
  return {[=, upstream = detach(op(in)) * 0.5] { grad(op(in), leaves, upstream); }};
}

}  // namespace weft::bench
