#include <omp.h>
#include <oneapi/dnnl/dnnl.h>
#include <oneapi/dnnl/dnnl_debug.h>
#include <weft/core/check.h>
#include <weft/device/cpu/onednn.h>
#include <weft/device/cpu/parallel.h>
#include <weft/device/cpu/scratch.h>
#include <weft/device/cpu/threads.h>

#include <oneapi/dnnl/dnnl.hpp>

namespace weft::cpu {
namespace {

/// oneDNN sizes its teams by OpenMP's setting for the calling thread.
class TeamSize {
 public:
  explicit TeamSize(int threads) { omp_set_num_threads(threads); }
  TeamSize(const TeamSize&) = delete;
  TeamSize& operator=(const TeamSize&) = delete;
  ~TeamSize() { omp_set_num_threads(callers_); }

 private:
  int callers_ = omp_get_max_threads();
};

/// Describes softmax along axis 1, and runs primitives on it.
class Softmax {
 public:
  Softmax(const RowLayout& layout, bool logarithmic)
      : data_({layout.outer, layout.classes, layout.inner}, dnnl::memory::data_type::f32,
              dnnl::memory::format_tag::abc),
        algorithm_(logarithmic ? dnnl::algorithm::softmax_log : dnnl::algorithm::softmax_accurate) {
    attributes_.set_scratchpad_mode(dnnl::scratchpad_mode::user);  // its own is shared by threads
  }

#if DNNL_VERSION_MAJOR >= 3
  using Forward = dnnl::softmax_forward;
  using Backward = dnnl::softmax_backward;
  Forward::primitive_desc forward() const {
    return {engine_, dnnl::prop_kind::forward_training, algorithm_, data_, data_, 1, attributes_};
  }
  Backward::primitive_desc backward() const {
    return {engine_, algorithm_, data_, data_, data_, 1, forward(), attributes_};
  }
#else
  using Forward = dnnl::softmax_v2_forward;
  using Backward = dnnl::softmax_v2_backward;
  Forward::primitive_desc forward() const {
    return {Forward::desc(dnnl::prop_kind::forward_training, algorithm_, data_, data_, 1),
            attributes_, engine_};
  }
  Backward::primitive_desc backward() const {
    return {Backward::desc(algorithm_, data_, data_, data_, 1), attributes_, engine_, forward()};
  }
#endif

  void run(const dnnl::primitive_desc& description,
           std::initializer_list<std::pair<int, const void*>> operands) const {
    const Scratch<std::byte> scratch(
        static_cast<int64_t>(description.scratchpad_desc().get_size()));
    std::unordered_map<int, dnnl::memory> arguments = {
        {DNNL_ARG_SCRATCHPAD, {description.scratchpad_desc(), engine_, scratch.data()}}};
    for (const auto& [role, data] : operands)
      arguments[role] = {data_, engine_, const_cast<void*>(data)};
    dnnl::stream stream(engine_);
    dnnl::primitive(description).execute(stream, arguments);
    stream.wait();
  }

 private:
  TeamSize team_{num_threads()};
  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
  dnnl::memory::desc data_;
  dnnl::algorithm algorithm_;
  dnnl::primitive_attr attributes_;
};

}  // namespace

void onednn_softmax(const SoftmaxArgs& args) try {
  const Softmax softmax(args.layout, args.kind == Normalization::LogSoftmax);
  softmax.run(softmax.forward(), {{DNNL_ARG_SRC, args.x}, {DNNL_ARG_DST, args.y}});
} catch (const dnnl::error& error) {
  fail("oneDNN's softmax failed: {}", error.what());
}

void onednn_softmax_backward(const SoftmaxBackwardArgs& args, void* dx) try {
  const Softmax softmax(args.layout, args.logarithmic);
  softmax.run(softmax.backward(),
              {{DNNL_ARG_DST, args.y}, {DNNL_ARG_DIFF_DST, args.dy}, {DNNL_ARG_DIFF_SRC, dx}});
} catch (const dnnl::error& error) {
  fail("oneDNN's softmax backward failed: {}", error.what());
}

void sgemm(int64_t m, int64_t n, int64_t k, const MatrixInput& a, const MatrixInput& b, float* c,
           int64_t c_leading, bool accumulate) {
  // oneDNN would start a team of its own, outside Weft's thread count and floating-point mode.
  const TeamSize alone(1);
  // sgemm takes a buffer for all of b's columns from malloc, which keeps many such buffers
  // resident. But it packs all of a again for each block, so they cannot be much narrower.
  constexpr int64_t most_columns = 1536;
  const int64_t blocks = ceil_div(n, most_columns);
  for (int64_t block = 0; block < blocks; ++block) {
    const Range columns = split(n, blocks, block, 48);
    const float* b_block =
        static_cast<const float*>(b.data) + columns.begin * (b.transposed ? b.leading : 1);
    const dnnl_status_t status =
        dnnl_sgemm(a.transposed ? 'T' : 'N', b.transposed ? 'T' : 'N', m, columns.size(), k, 1,
                   static_cast<const float*>(a.data), a.leading, b_block, b.leading,
                   accumulate ? 1 : 0, c + columns.begin, c_leading);
    WEFT_CHECK(status == dnnl_success, "oneDNN failed on a [{}, {}] x [{}, {}] product: {}", m, k,
               k, n, dnnl_status2str(status));
  }
}

void limit_onednn_to(std::string_view isa) {
  if (isa == "avx2") dnnl_set_max_cpu_isa(dnnl_cpu_isa_avx2);
  if (isa == "baseline") dnnl_set_max_cpu_isa(dnnl_cpu_isa_sse41);
}

}  // namespace weft::cpu
