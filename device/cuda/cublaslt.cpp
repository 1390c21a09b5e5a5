// cuBLASLt's matrices are column-major. Ours read as their transposes, so it is asked for
// c^T = b^T a^T, whose rows are our columns: those are what its bias runs along.
#include <cublasLt.h>
#include <weft/core/check.h>
#include <weft/device/cuda/cublaslt.h>
#include <weft/device/cuda/gpu.h>
#include <weft/device/cuda/libraries.h>

#include <algorithm>
#include <bit>
#include <map>
#include <memory>

#define WEFT_CUBLASLT(function, ...) check(WEFT_FROM(CublasLt, function)(__VA_ARGS__), #function)

namespace weft::cuda {
namespace {

/// What NVIDIA advises for Hopper.
constexpr std::uint64_t most_workspace = std::uint64_t{32} << 20;
constexpr std::size_t most_plans = 8192;

void check(cublasStatus_t status, const char* call) {
  WEFT_CHECK(status == CUBLAS_STATUS_SUCCESS, "{} failed: {}", call,
             WEFT_FROM(CublasLt, cublasLtGetStatusString)(status));
}

template <class Handle>
using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

cudaDataType type_of(DType dtype) {
  if (dtype == DType::F16) return CUDA_R_16F;
  if (dtype == DType::BF16) return CUDA_R_16BF;
  return dtype == DType::F64 ? CUDA_R_64F : CUDA_R_32F;
}

/// A batch of matrices as cuBLASLt sees it in memory.
struct Stored {
  DType dtype;
  bool transposed;
  int64_t rows, columns, leading, batch_stride;
  std::uint32_t alignment;

  auto operator<=>(const Stored&) const = default;
};

/// More than 16 bytes gains nothing, and would only multiply the plans.
std::uint32_t alignment_of(const void* data, int64_t batch_bytes = 0) {
  return 1U << std::countr_zero(reinterpret_cast<std::uintptr_t>(data) | batch_bytes | 16);
}

/// For our `rows` by `columns` matrix.
Stored stored(const MatrixInput& matrix, DType dtype, int64_t batch, int64_t rows,
              int64_t columns) {
  if (!matrix.transposed) std::swap(rows, columns);
  const int64_t stride = batch > 1 ? matrix.batch_stride : 0;
  return {dtype,
          matrix.transposed,
          rows,
          columns,
          matrix.leading,
          stride,
          alignment_of(matrix.data, stride * size_of(dtype))};
}

/// All that the choice of a kernel depends on.
struct Problem {
  int gpu;
  std::int32_t batch;
  Stored first, second, result;
  std::uint32_t epilogue, bias_alignment;

  auto operator<=>(const Problem&) const = default;
};

Problem problem_of(const MatmulArgs& args, int64_t c_leading, int gpu) {
  WEFT_CHECK(std::max({args.batch, args.m, args.n, args.k}) <= INT32_MAX,
             "matmul: cuBLASLt takes sizes below 2^31, not {} of [{}, {}] x [{}, {}]", args.batch,
             args.m, args.k, args.k, args.n);
  std::uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  if (args.bias != nullptr) epilogue = CUBLASLT_EPILOGUE_BIAS;
  if (args.activation)
    epilogue = args.bias != nullptr ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_RELU;
  return {gpu,
          static_cast<std::int32_t>(args.batch),
          stored(args.b, args.dtype, args.batch, args.k, args.n),
          stored(args.a, args.dtype, args.batch, args.m, args.k),
          stored({args.c.data, c_leading, false, args.m * c_leading}, args.result_dtype(),
                 args.batch, args.m, args.n),
          epilogue,
          alignment_of(args.bias)};
}

class Plan {
 public:
  Plan(cublasLtHandle_t handle, const Problem& problem, const void* bias)
      : first_(layout_of(problem.first, problem.batch)),
        second_(layout_of(problem.second, problem.batch)),
        result_(layout_of(problem.result, problem.batch)),
        is_f64_(problem.result.dtype == DType::F64) {
    // CUBLAS_COMPUTE_32F never rounds f32 inputs to TF32.
    cublasLtMatmulDesc_t operation = nullptr;
    WEFT_CUBLASLT(cublasLtMatmulDescCreate, &operation,
                  is_f64_ ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F,
                  is_f64_ ? CUDA_R_64F : CUDA_R_32F);
    operation_.reset(operation, WEFT_FROM(CublasLt, cublasLtMatmulDescDestroy));
    set(CUBLASLT_MATMUL_DESC_TRANSA,
        std::int32_t{problem.first.transposed ? CUBLAS_OP_T : CUBLAS_OP_N});
    set(CUBLASLT_MATMUL_DESC_TRANSB,
        std::int32_t{problem.second.transposed ? CUBLAS_OP_T : CUBLAS_OP_N});
    set(CUBLASLT_MATMUL_DESC_EPILOGUE, problem.epilogue);
    set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);  // the search looks at its alignment

    int found = 0;
    const cublasStatus_t status = WEFT_FROM(CublasLt, cublasLtMatmulAlgoGetHeuristic)(
        handle, operation, first_.get(), second_.get(), result_.get(), result_.get(),
        preference_of(problem).get(), 1, &choice_, &found);
    if (status != CUBLAS_STATUS_NOT_SUPPORTED) check(status, "cublasLtMatmulAlgoGetHeuristic");
    exists_ = status == CUBLAS_STATUS_SUCCESS && found > 0;
  }

  bool exists() const { return exists_; }

  void run(cublasLtHandle_t handle, const MatmulArgs& args) {
    static constexpr float floats[] = {0, 1};
    static constexpr double doubles[] = {0, 1};
    const auto number = [&](int value) -> const void* {
      return is_f64_ ? static_cast<const void*>(&doubles[value]) : &floats[value];
    };
    set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, args.bias);
    const Scratch<std::byte> workspace(static_cast<int64_t>(choice_.workspaceSize));
    WEFT_CUBLASLT(cublasLtMatmul, handle, operation_.get(), number(1), args.b.data, first_.get(),
                  args.a.data, second_.get(), number(args.c.accumulate ? 1 : 0), args.c.data,
                  result_.get(), args.c.data, result_.get(), &choice_.algo, workspace.data(),
                  choice_.workspaceSize, Gpu::active().stream());
  }

 private:
  template <class Value>
  void set(cublasLtMatmulDescAttributes_t attribute, Value value) {
    WEFT_CUBLASLT(cublasLtMatmulDescSetAttribute, operation_.get(), attribute,
                  static_cast<const void*>(&value), sizeof(Value));
  }

  static Owned<cublasLtMatrixLayout_t> layout_of(const Stored& matrix, std::int32_t batch) {
    cublasLtMatrixLayout_t layout = nullptr;
    WEFT_CUBLASLT(cublasLtMatrixLayoutCreate, &layout, type_of(matrix.dtype), matrix.rows,
                  matrix.columns, matrix.leading);
    Owned<cublasLtMatrixLayout_t> owned(layout, WEFT_FROM(CublasLt, cublasLtMatrixLayoutDestroy));
    WEFT_CUBLASLT(cublasLtMatrixLayoutSetAttribute, layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT,
                  &batch, sizeof batch);
    WEFT_CUBLASLT(cublasLtMatrixLayoutSetAttribute, layout,
                  CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &matrix.batch_stride,
                  sizeof matrix.batch_stride);
    return owned;
  }

  static Owned<cublasLtMatmulPreference_t> preference_of(const Problem& problem) {
    cublasLtMatmulPreference_t preference = nullptr;
    WEFT_CUBLASLT(cublasLtMatmulPreferenceCreate, &preference);
    Owned<cublasLtMatmulPreference_t> owned(preference,
                                            WEFT_FROM(CublasLt, cublasLtMatmulPreferenceDestroy));
    const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
      WEFT_CUBLASLT(cublasLtMatmulPreferenceSetAttribute, preference, attribute, &value,
                    sizeof value);
    };
    prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, most_workspace);
    // The other schemes keep the parts of a split sum in 16 bits.
    prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
           std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, problem.first.alignment);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, problem.second.alignment);
    const std::uint32_t written = std::min(problem.result.alignment, problem.bias_alignment);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, written);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, written);
    return owned;
  }

  Owned<cublasLtMatmulDesc_t> operation_;
  Owned<cublasLtMatrixLayout_t> first_, second_, result_;
  cublasLtMatmulHeuristicResult_t choice_{};
  bool is_f64_, exists_ = false;
};

cublasLtHandle_t handle_on(int gpu) {
  static std::mutex mutex;
  static auto* handles = new std::map<int, cublasLtHandle_t>;  // destroying one waits for the GPU
  const std::scoped_lock lock(mutex);
  cublasLtHandle_t& handle = (*handles)[gpu];
  if (handle == nullptr) WEFT_CUBLASLT(cublasLtCreate, &handle);
  return handle;
}

}  // namespace

bool cublaslt_matmul(const MatmulArgs& args, int64_t c_leading) {
  const int gpu = Gpu::active().index();
  const OnDevice on(gpu);
  const AllowSetUp allow;
  cublasLtHandle_t handle = handle_on(gpu);
  thread_local std::map<Problem, Plan> plans;  // a call changes its plan's bias
  if (plans.size() == most_plans) plans.clear();
  const Problem problem = problem_of(args, c_leading, gpu);
  Plan& plan = plans.try_emplace(problem, handle, problem, args.bias).first->second;
  if (plan.exists()) plan.run(handle, args);
  return plan.exists();
}

}  // namespace weft::cuda
