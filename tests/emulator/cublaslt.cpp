// The double of cuBLASLt: D = epilogue(alpha op(A) op(B) + beta C), all column-major.
#include <cublasLt.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <vector>

#include "emulator/emulator.h"
#include "emulator/numbers.h"

struct cublasLtContext {
  int device;
};

namespace {

using namespace emulator;
using weft::DType;

/// The one algorithm wants a workspace, and the alignments that it was promised.
constexpr std::size_t workspace_size = 1000;

struct Layout {
  DType dtype;
  int64_t rows, columns, leading;
  std::int32_t batch = 1;
  int64_t batch_stride = 0;

  int64_t at(int64_t index, int64_t row, int64_t column) const {
    return index * batch_stride + column * leading + row;
  }
};

struct Operation {
  cublasComputeType_t compute;
  cudaDataType scale;
  std::int32_t transposes[2] = {CUBLAS_OP_N, CUBLAS_OP_N};
  std::uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  const void* bias = nullptr;
};

struct Preference {
  std::uint64_t workspace = 0;
  std::uint32_t schemes = CUBLASLT_REDUCTION_SCHEME_MASK;
  std::uint32_t alignments[4] = {256, 256, 256, 256};
};

const Layout& of(cublasLtMatrixLayout_t layout) { return *reinterpret_cast<Layout*>(layout); }
const Operation& of(cublasLtMatmulDesc_t operation) {
  return *reinterpret_cast<Operation*>(operation);
}

cublasStatus_t call(const char* name, const std::function<void()>& body) {
  return checked_call(name, body) ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

template <class Value>
void assign(Value& attribute, const void* given, std::size_t size) {
  require(size == sizeof(Value), "an attribute has the wrong size");
  std::memcpy(static_cast<void*>(&attribute), given, size);
}

void require_handle(cublasLtHandle_t handle) {
  int device = 0;
  cudaGetDevice(&device);
  require(handle->device == device, "the handle is another device's");
}

void require_agreement(const Operation& op, const Layout& a, const Layout& b, const Layout& c,
                       const Layout& d) {
  const bool by_a = op.transposes[0] == CUBLAS_OP_T;
  const bool by_b = op.transposes[1] == CUBLAS_OP_T;
  require((by_a ? a.columns : a.rows) == d.rows && (by_b ? b.rows : b.columns) == d.columns &&
              (by_a ? a.rows : a.columns) == (by_b ? b.columns : b.rows) && c.rows == d.rows &&
              c.columns == d.columns,
          "the matrices' sizes do not agree");
  require(a.batch == d.batch && b.batch == d.batch && c.batch == d.batch,
          "the batch counts differ");
  require(d.batch == 1 || d.batch_stride >= d.leading * d.columns, "the results overlap");
  const bool is_f64 = a.dtype == DType::F64;
  require(op.compute == (is_f64 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F) &&
              op.scale == (is_f64 ? CUDA_R_64F : CUDA_R_32F) && a.dtype == b.dtype &&
              c.dtype == d.dtype && (d.dtype == a.dtype || d.dtype == compute_dtype(a.dtype)),
          "this mix of types is not supported");
  require(d.dtype == a.dtype || op.epilogue == CUBLASLT_EPILOGUE_DEFAULT,
          "a wider result takes no epilogue");
  require(
      (op.epilogue & ~std::uint32_t{CUBLASLT_EPILOGUE_RELU_BIAS}) == CUBLASLT_EPILOGUE_DEFAULT ||
          (op.epilogue & ~std::uint32_t{CUBLASLT_EPILOGUE_RELU_BIAS}) == 0,
      "the emulator has no such epilogue");
}

void require_matrix(const void* data, const Layout& layout, std::uint64_t alignment) {
  const int64_t size = size_of(layout.dtype);
  require_device_memory(
      data, (layout.at(layout.batch - 1, layout.rows - 1, layout.columns - 1) + 1) * size);
  require((reinterpret_cast<std::uintptr_t>(data) | layout.batch_stride * size) % alignment == 0,
          "a matrix is less aligned than the search was told");
}

/// As [index][k], so that the sums run along memory.
std::vector<double> gathered(const void* data, const Layout& layout, int64_t index, bool k_is_row) {
  const int64_t inner = k_is_row ? layout.rows : layout.columns;
  std::vector<double> values(layout.rows * layout.columns);
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    const int64_t k = i % inner;
    values[i] = get(layout.dtype, data,
                    k_is_row ? layout.at(index, k, i / inner) : layout.at(index, i / inner, k));
  }
  return values;
}

}  // namespace

const char* cublasLtGetStatusString(cublasStatus_t) { return last_violation(); }

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
  return call(__func__, [&] {
    require_set_up_allowed();
    *handle = new cublasLtContext{};
    cudaGetDevice(&(*handle)->device);
  });
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type,
                                          uint64_t rows, uint64_t columns, int64_t leading) {
  return call(__func__, [&] {
    require(rows > 0 && columns > 0 && leading >= static_cast<int64_t>(rows),
            "a matrix is empty, or its columns overlap");
    const DType dtype = std::map<cudaDataType, DType>{
        {CUDA_R_32F, DType::F32},
        {CUDA_R_64F, DType::F64},
        {CUDA_R_16F, DType::F16},
        {CUDA_R_16BF,
         DType::BF16}}.at(type);
    *layout = reinterpret_cast<cublasLtMatrixLayout_t>(
        new Layout{dtype, static_cast<int64_t>(rows), static_cast<int64_t>(columns), leading});
  });
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t handle,
                                                cublasLtMatrixLayoutAttribute_t attribute,
                                                const void* value, size_t size) {
  return call(__func__, [&] {
    auto& layout = *reinterpret_cast<Layout*>(handle);
    if (attribute == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT) return assign(layout.batch, value, size);
    require(attribute == CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
            "the emulator has no such attribute");
    assign(layout.batch_stride, value, size);
  });
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) {
  delete &of(layout);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* operation,
                                        cublasComputeType_t compute, cudaDataType_t scale) {
  *operation = reinterpret_cast<cublasLtMatmulDesc_t>(new Operation{compute, scale});
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t handle,
                                              cublasLtMatmulDescAttributes_t attribute,
                                              const void* value, size_t size) {
  return call(__func__, [&] {
    auto& operation = *reinterpret_cast<Operation*>(handle);
    if (attribute == CUBLASLT_MATMUL_DESC_TRANSA)
      return assign(operation.transposes[0], value, size);
    if (attribute == CUBLASLT_MATMUL_DESC_TRANSB)
      return assign(operation.transposes[1], value, size);
    if (attribute == CUBLASLT_MATMUL_DESC_EPILOGUE) return assign(operation.epilogue, value, size);
    require(attribute == CUBLASLT_MATMUL_DESC_BIAS_POINTER, "the emulator has no such attribute");
    assign(operation.bias, value, size);
  });
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t operation) {
  delete &of(operation);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* preference) {
  *preference = reinterpret_cast<cublasLtMatmulPreference_t>(new Preference);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t handle,
                                                    cublasLtMatmulPreferenceAttributes_t attribute,
                                                    const void* value, size_t size) {
  return call(__func__, [&] {
    auto& preference = *reinterpret_cast<Preference*>(handle);
    if (attribute == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES)
      return assign(preference.workspace, value, size);
    if (attribute == CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK)
      return assign(preference.schemes, value, size);
    const int matrix = attribute - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES;
    require(matrix >= 0 && matrix < 4, "the emulator has no such attribute");
    assign(preference.alignments[matrix], value, size);
  });
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t preference) {
  delete reinterpret_cast<Preference*>(preference);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle,
                                              cublasLtMatmulDesc_t operation,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t wishes, int wanted,
                                              cublasLtMatmulHeuristicResult_t results[],
                                              int* found) {
  if (refuse_epilogues && of(operation).epilogue != CUBLASLT_EPILOGUE_DEFAULT)
    return CUBLAS_STATUS_NOT_SUPPORTED;
  return call(__func__, [&] {
    require_handle(handle);
    require_agreement(of(operation), of(a), of(b), of(c), of(d));
    const auto& preference = *reinterpret_cast<Preference*>(wishes);
    require(wanted > 0 && preference.workspace >= workspace_size, "the search has no room");
    results[0] = {};
    results[0].workspaceSize = workspace_size;
    std::copy_n(preference.alignments, 4, results[0].algo.data);
    results[0].algo.data[4] =
        1U << std::countr_zero(reinterpret_cast<std::uintptr_t>(of(operation).bias) | 16);
    *found = 1;
  });
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
                              const void* alpha, const void* a_data,
                              cublasLtMatrixLayout_t a_layout, const void* b_data,
                              cublasLtMatrixLayout_t b_layout, const void* beta, const void* c_data,
                              cublasLtMatrixLayout_t c_layout, void* d_data,
                              cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t* algorithm, void* workspace,
                              size_t workspace_bytes, cudaStream_t stream) {
  return call(__func__, [&] {
    const Operation op = of(operation);
    const Layout a = of(a_layout), b = of(b_layout), c = of(c_layout), d = of(d_layout);
    require_handle(handle);
    require_agreement(op, a, b, c, d);
    require_matrix(a_data, a, algorithm->data[0]);
    require_matrix(b_data, b, algorithm->data[1]);
    require_matrix(c_data, c, algorithm->data[2]);
    require_matrix(d_data, d, algorithm->data[3]);
    const bool adds_bias = (op.epilogue & CUBLASLT_EPILOGUE_BIAS) != 0;
    const bool applies_relu = (op.epilogue & CUBLASLT_EPILOGUE_RELU) != 0;
    if (adds_bias) require_matrix(op.bias, {d.dtype, d.rows, 1, d.rows}, algorithm->data[4]);
    require(
        workspace_bytes >= workspace_size && reinterpret_cast<std::uintptr_t>(workspace) % 256 == 0,
        "the workspace is too small, or not aligned to 256 bytes");
    require_device_memory(workspace, workspace_bytes);
    count("epilogue") += adds_bias || applies_relu ? 1 : 0;

    const DType scale = compute_dtype(a.dtype);
    enqueue(stream, [=, factor = get(scale, alpha, 0), kept = get(scale, beta, 0)] {
      std::memset(workspace, 0xFF, workspace_bytes);
      for (int64_t index = 0; index < d.batch; ++index) {
        const std::vector<double> left =
            gathered(a_data, a, index, op.transposes[0] == CUBLAS_OP_T);
        const std::vector<double> right =
            gathered(b_data, b, index, op.transposes[1] == CUBLAS_OP_N);
        const int64_t inner = std::ssize(left) / d.rows;
        for (int64_t i = 0; i < d.rows * d.columns; ++i) {
          const int64_t row = i % d.rows, column = i / d.rows;
          double z = factor * std::inner_product(&left[row * inner], &left[row * inner] + inner,
                                                 &right[column * inner], 0.0);
          if (kept != 0) z += kept * get(c.dtype, c_data, c.at(index, row, column));
          if (adds_bias) z += get(d.dtype, op.bias, row);
          put(d.dtype, d_data, d.at(index, row, column), applies_relu && z < 0 ? 0 : z);
        }
      }
    });
  });
}
