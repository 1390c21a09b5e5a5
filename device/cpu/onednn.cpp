#include <omp.h>
#include <oneapi/dnnl/dnnl.h>
#include <oneapi/dnnl/dnnl_debug.h>
#include <weft/core/check.h>
#include <weft/device/cpu/onednn.h>

namespace weft::cpu {

void sgemm(int64_t m, int64_t n, int64_t k, const MatrixInput& a, const MatrixInput& b, float* c,
           int64_t c_leading, bool accumulate) {
  // oneDNN would start a team of its own, outside Weft's thread count and floating-point mode.
  const int callers_threads = omp_get_max_threads();
  omp_set_num_threads(1);
  const dnnl_status_t status =
      dnnl_sgemm(a.transposed ? 'T' : 'N', b.transposed ? 'T' : 'N', m, n, k, 1,
                 static_cast<const float*>(a.data), a.leading, static_cast<const float*>(b.data),
                 b.leading, accumulate ? 1 : 0, c, c_leading);
  omp_set_num_threads(callers_threads);
  WEFT_CHECK(status == dnnl_success, "oneDNN failed on a [{}, {}] x [{}, {}] product: {}", m, k, k,
             n, dnnl_status2str(status));
}

void limit_onednn_to(std::string_view isa) {
  if (isa == "avx2") dnnl_set_max_cpu_isa(dnnl_cpu_isa_avx2);
  if (isa == "sse4" || isa == "baseline") dnnl_set_max_cpu_isa(dnnl_cpu_isa_sse41);
}

}  // namespace weft::cpu
