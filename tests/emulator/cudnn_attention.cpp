// Replaces device/cuda/cudnn_attention.cpp. It leaves NaN wherever that promises nothing.
#include <weft/core/error.h>
#include <weft/device/cuda/cudnn_attention.h>
#include <weft/device/cuda/gpu.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "emulator/emulator.h"
#include "emulator/numbers.h"

namespace weft::cuda {
namespace {

using namespace emulator;
using Row = std::vector<double>;

struct Head {
  DType dtype;
  const AttentionProblem& p;
  int64_t batch, head, keys;

  int64_t at(const Strides& strides, int64_t row) const {
    return batch * strides[0] + head * strides[1] + row * strides[2];
  }
  double read(const StridedInput& x, int64_t row, int64_t column) const {
    return get(dtype, x.data, at(x.strides, row) + column);
  }
  void write(const StridedOutput& x, int64_t row, const Row& values) const {
    for (int64_t i = 0; i < std::ssize(values); ++i)
      put(dtype, x.data, at(x.strides, row) + i, values[i]);
  }
  int64_t place(int64_t query) const { return (batch * p.heads + head) * p.queries + query; }

  double dot(const StridedInput& a, int64_t i, const StridedInput& b, int64_t j,
             int64_t depth) const {
    double sum = 0;
    for (int64_t column = 0; column < depth; ++column)
      sum += read(a, i, column) * read(b, j, column);
    return sum;
  }
  void add(Row& to, double factor, const StridedInput& x, int64_t row) const {
    for (int64_t i = 0; i < std::ssize(to); ++i) to[i] += factor * read(x, row, i);
  }
  /// cuDNN's plain causal mask is aligned at the top left.
  int64_t seen_by(int64_t query) const { return p.causal ? std::min(keys, query + 1) : keys; }
  double score(int64_t query, int64_t key) const {
    return p.scale * dot(p.q, query, p.k, key, p.depth);
  }
};

template <class Args, class Pass, class... Strided>
void queue_heads(const char* name, const Args& args, CudnnLengths lengths, Pass pass,
                 const Strided&... tensors) {
  const OnDevice on(Gpu::active().index());
  const bool accepted = checked_call(name, [&] {
    const AttentionProblem& p = args.problem;
    require(is_narrow(args.dtype) && Gpu::active().architecture() >= 80,
            "it needs f16 or bf16, and sm_80");
    require(p.depth % 8 == 0 && p.value_depth % 8 == 0 && p.mask.data == nullptr,
            "depths are multiples of 8, and there is no mask");
    require(p.queries > 1 || p.keys > 1, "one query with one key is refused");
    require((lengths.queries == nullptr) == (lengths.keys == nullptr),
            "padding needs both lengths");
    const auto require_layout = [](const auto& x) {
      require_device_memory(x.data, 1);
      require(x.strides[3] == 1 && (x.strides[0] | x.strides[1] | x.strides[2]) % 8 == 0 &&
                  reinterpret_cast<std::uintptr_t>(x.data) % 16 == 0,
              "rows are contiguous, and aligned to 16 bytes");
    };
    (require_layout(tensors), ...);
    enqueue(Gpu::active().stream(), [=] {
      const AttentionProblem& own = args.problem;
      for (int64_t i = 0; i < own.batch * own.heads; ++i) {
        const int64_t batch = i / own.heads;
        const int64_t keys = lengths.keys != nullptr ? lengths.keys[batch] : own.keys;
        require(keys >= 1 && keys <= own.keys &&
                    (lengths.queries == nullptr || lengths.queries[batch] == own.queries),
                "a length is out of range");
        pass(args, Head{args.dtype, own, batch, i % own.heads, keys});
      }
    });
  });
  if (!accepted) throw Error(std::string("cuDNN's attention: ") + last_violation());
}

void forward(const AttentionArgs& args, const Head& head) {
  for (int64_t query = 0; query < head.p.queries; ++query) {
    double log_total = -HUGE_VAL;
    for (int64_t key = 0; key < head.seen_by(query); ++key) {
      const double score = head.score(query, key);
      log_total = std::max(log_total, score) + std::log1p(std::exp(-std::abs(log_total - score)));
    }
    Row y(head.p.value_depth);
    for (int64_t key = 0; key < head.seen_by(query); ++key)
      head.add(y, std::exp(head.score(query, key) - log_total), head.p.v, key);
    head.write(args.y, query, y);
    if (args.statistics != nullptr) put(DType::F32, args.statistics, head.place(query), log_total);
  }
}

void backward(const AttentionBackwardArgs& args, const Head& head) {
  const AttentionProblem& p = head.p;
  std::vector<Row> dk(head.keys, Row(p.depth)), dv(head.keys, Row(p.value_depth));
  for (int64_t query = 0; query < p.queries; ++query) {
    Row dq(p.depth);
    const double expected = head.dot(args.dy, query, args.y, query, p.value_depth);
    for (int64_t key = 0; key < head.seen_by(query); ++key) {
      const double weight =
          std::exp(head.score(query, key) - get(DType::F32, args.statistics, head.place(query)));
      const double ds =
          p.scale * weight * (head.dot(args.dy, query, p.v, key, p.value_depth) - expected);
      head.add(dq, ds, p.k, key);
      head.add(dk[key], ds, p.q, query);
      head.add(dv[key], weight, args.dy, query);
    }
    head.write(args.dq, query, dq);
  }
  dk.resize(p.keys, Row(p.depth, NAN));
  dv.resize(p.keys, Row(p.value_depth, NAN));
  for (int64_t key = 0; key < p.keys; ++key) {
    head.write(args.dk, key, dk[key]);
    head.write(args.dv, key, dv[key]);
  }
}

}  // namespace

bool cudnn_attention(const AttentionArgs& args, CudnnLengths lengths) {
  if (refuse_attention) return false;
  queue_heads(__func__, args, lengths, forward, args.problem.q, args.problem.k, args.problem.v,
              args.y);
  return true;
}

bool cudnn_attention_backward(const AttentionBackwardArgs& args, CudnnLengths lengths) {
  if (refuse_attention_backward) return false;
  queue_heads(__func__, args, lengths, backward, args.problem.q, args.problem.k, args.problem.v,
              args.y, args.dy, args.dq, args.dk, args.dv);
  return true;
}

}  // namespace weft::cuda
