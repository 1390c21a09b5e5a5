#include <weft/device/cuda/cudnn_attention.h>

#ifdef WEFT_CUDNN_FRONTEND

#define NV_CUDNN_FRONTEND_USE_DYNAMIC_LOADING
#define CUDNN_FRONTEND_SKIP_JSON_LIB
#include <cudnn_frontend.h>
#include <weft/core/check.h>
#include <weft/core/log.h>
#include <weft/device/cuda/cudnn.h>
#include <weft/device/cuda/gpu.h>
#include <weft/device/cuda/libraries.h>

#include <bit>
#include <map>

/// The frontend finds cuDNN's functions through this.
[[gnu::weak]] void* cudnn_frontend::cudnn_dlhandle = nullptr;

namespace weft::cuda {
namespace {

namespace fe = cudnn_frontend;
using Graph = fe::graph::Graph;
using Node = std::shared_ptr<fe::graph::Tensor_attributes>;

/// Making a plan takes long and keeps a kernel loaded, so further shapes go to our own kernels.
constexpr std::size_t most_plans = 2048;

/// The backward that gives the same bits every time holds all the scores, so a batch may be split.
constexpr int64_t most_workspace = int64_t{1} << 30;

enum Role : std::uint8_t { Q, K, V, Y, Statistics, QueryLengths, KeyLengths, Dy, Dq, Dk, Dv };

struct Operand {
  const void* data;
  Shape shape;
  Strides strides;
};

/// One call's tensors. Each is known to cuDNN by its role.
class Call {
 public:
  Call(DType dtype, const AttentionProblem& problem, CudnnLengths lengths)
      : dtype_(dtype), p_(problem) {
    add(Q, p_.q, p_.q_shape());
    add(K, p_.k, p_.k_shape());
    add(V, p_.v, p_.v_shape());
    add_packed(QueryLengths, lengths.queries, {p_.batch, 1, 1, 1});
    add_packed(KeyLengths, lengths.keys, {p_.batch, 1, 1, 1});
  }

  template <class Strided>
  void add(Role role, const Strided& tensor, const Shape& shape) {
    operands_[role] = {tensor.data, shape, tensor.strides};
  }

  void add_packed(Role role, const void* data, const Shape& shape) {
    if (data != nullptr) operands_[role] = {data, shape, packed_strides(shape)};
  }

  bool run() const {
    bool ran = false;
    bool too_large = false;
    with_cudnn([&](cudnnHandle_t handle) {
      const Graph* graph = known_plan(handle);
      too_large = graph != nullptr && graph->get_workspace_size() > most_workspace;
      ran = graph != nullptr && !too_large;
      if (ran) execute(*graph, handle);
    });
    if (!too_large || batch() == 1) return ran;
    return rows(0, batch() / 2).run() && rows(batch() / 2, batch()).run();
  }

 private:
  static int64_t uid(Role role) { return role + 1; }

  int64_t batch() const { return operands_.at(Q).shape[0]; }

  Call rows(int64_t begin, int64_t end) const {
    Call part = *this;
    for (auto& [role, operand] : part.operands_) {
      const int64_t size = role == Statistics || role == QueryLengths || role == KeyLengths ? 4 : 2;
      operand.data =
          static_cast<const std::byte*>(operand.data) + begin * operand.strides[0] * size;
      operand.shape[0] = end - begin;
    }
    return part;
  }

  /// Null if cuDNN has none, which the log says the first time.
  const Graph* known_plan(cudnnHandle_t handle) const {
    static auto* plans = new std::map<std::vector<int64_t>, std::shared_ptr<Graph>>;
    if (const auto found = plans->find(key()); found != plans->end()) return found->second.get();
    if (plans->size() == most_plans) return nullptr;
    std::shared_ptr<Graph>& graph = (*plans)[key()];
    try {
      graph = plan(handle);
    } catch (const std::exception& refusal) {
      static std::once_flag told;
      std::call_once(told, [&] {
        log_warning(
            fmt::format("attention of shape {} goes to Weft's slower kernels, since cuDNN says: {}",
                        p_.q_shape(), refusal.what()));
      });
    }
    return graph.get();
  }

  void execute(const Graph& graph, cudnnHandle_t handle) const {
    std::unordered_map<int64_t, void*> pointers;
    for (const auto& [role, operand] : operands_)
      pointers[uid(role)] = const_cast<void*>(operand.data);
    const Scratch<std::byte> workspace(graph.get_workspace_size());
    fe::error_t status = graph.execute(handle, pointers, workspace.data());
    WEFT_CHECK(status.is_good(), "attention: cuDNN failed: {}", status.get_message());
  }

  std::vector<int64_t> key() const {
    std::vector<int64_t> key = {Gpu::active().index(), static_cast<int64_t>(dtype_), p_.causal,
                                std::bit_cast<int64_t>(p_.scale)};
    for (const auto& [role, operand] : operands_) {
      key.push_back(role);
      key.insert(key.end(), operand.shape.begin(), operand.shape.end());
      key.insert(key.end(), operand.strides.begin(), operand.strides.end());
    }
    return key;
  }

  void describe(fe::graph::Tensor_attributes& tensor, Role role) const {
    const auto& [data, shape, strides] = operands_.at(role);
    tensor.set_uid(uid(role))
        .set_dim({shape.begin(), shape.end()})
        .set_stride({strides.begin(), strides.end()});
    if (role == Statistics) tensor.set_data_type(fe::DataType_t::FLOAT);
    if (role == QueryLengths || role == KeyLengths) tensor.set_data_type(fe::DataType_t::INT32);
  }

  Node input(Graph& graph, Role role) const {
    fe::graph::Tensor_attributes tensor;
    describe(tensor.set_name(std::to_string(role)), role);
    return graph.tensor(tensor);
  }

  void output(const Node& node, Role role) const { describe(node->set_output(true), role); }

  template <class Options>
  Options options(Graph& graph) const {
    Options chosen;
    chosen.set_attn_scale(static_cast<float>(p_.scale)).set_causal_mask(p_.causal);
    if (operands_.contains(KeyLengths)) {
      chosen.set_padding_mask(true)
          .set_seq_len_q(input(graph, QueryLengths))
          .set_seq_len_kv(input(graph, KeyLengths));
    }
    return chosen;
  }

  std::shared_ptr<Graph> plan(cudnnHandle_t handle) const {
    fe::cudnn_dlhandle = handle_of(Library::Cudnn);
    auto graph = std::make_shared<Graph>();
    graph->set_io_data_type(dtype_ == DType::F16 ? fe::DataType_t::HALF : fe::DataType_t::BFLOAT16)
        .set_intermediate_data_type(fe::DataType_t::FLOAT)
        .set_compute_data_type(fe::DataType_t::FLOAT);
    const auto in = [&](Role role) { return input(*graph, role); };
    if (operands_.contains(Dy)) {
      const auto [dq, dk, dv] = graph->sdpa_backward(
          in(Q), in(K), in(V), in(Y), in(Dy), in(Statistics),
          options<fe::graph::SDPA_backward_attributes>(*graph).set_deterministic_algorithm(true));
      output(dq, Dq);
      output(dk, Dk);
      output(dv, Dv);
    } else {
      const bool keeps_statistics = operands_.contains(Statistics);
      const auto [y, statistics] = graph->sdpa(
          in(Q), in(K), in(V),
          options<fe::graph::SDPA_attributes>(*graph).set_generate_stats(keeps_statistics));
      output(y, Y);
      if (keeps_statistics) output(statistics, Statistics);
    }
    fe::error_t status = graph->build(handle, {fe::HeurMode_t::A});
    WEFT_CHECK(status.is_good(), "{}", status.get_message());
    return graph;
  }

  DType dtype_;
  const AttentionProblem& p_;
  std::map<Role, Operand> operands_;
};

}  // namespace

bool cudnn_attention(const AttentionArgs& args, CudnnLengths lengths) {
  const AttentionProblem& p = args.problem;
  Call call(args.dtype, p, lengths);
  call.add(Y, args.y, p.y_shape());
  call.add_packed(Statistics, args.statistics, p.y_shape().with(3, 1));
  return call.run();
}

bool cudnn_attention_backward(const AttentionBackwardArgs& args, CudnnLengths lengths) {
  const AttentionProblem& p = args.problem;
  Call call(args.dtype, p, lengths);
  call.add(Y, args.y, p.y_shape());
  call.add_packed(Statistics, args.statistics, p.y_shape().with(3, 1));
  call.add(Dy, args.dy, p.y_shape());
  call.add(Dq, args.dq, p.q_shape());
  call.add(Dk, args.dk, p.k_shape());
  call.add(Dv, args.dv, p.v_shape());
  return call.run();
}

}  // namespace weft::cuda

#else

namespace weft::cuda {

bool cudnn_attention(const AttentionArgs&, CudnnLengths) { return false; }
bool cudnn_attention_backward(const AttentionBackwardArgs&, CudnnLengths) { return false; }

}  // namespace weft::cuda

#endif
