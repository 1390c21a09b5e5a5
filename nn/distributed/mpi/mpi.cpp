#include <mpi.h>
#include <weft/core/check.h>
#include <weft/nn/distributed/mpi.h>
#include <weft/nn/distributed/mpi/launcher.h>
#include <weft/nn/distributed/mpi/nccl.h>
#include <weft/nn/distributed/mpi/worker.h>
#include <weft/nn/distributed/transport.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>

/// Throws an Error that names the call, unless it succeeds.
#define WEFT_CALL_MPI(function, ...) check(function(__VA_ARGS__), #function)

namespace weft {
namespace mpi {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

void check(int status, const char* call) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  fail("MPI: {} failed: {}", call, text.data());
}

template <class Query, class... Args>
int ask(Query query, Args... args) {
  int answer = 0;
  query(args..., &answer);
  return answer;
}

/// MPI's own waits spin. This one sleeps for a small part of the time that it has waited so far.
bool completes(MPI_Request& request, const std::function<bool(Clock::duration)>& gives_up_after) {
  const Clock::time_point start = Clock::now();
  while (true) {
    int done = 0;
    WEFT_CALL_MPI(MPI_Test, &request, &done, MPI_STATUS_IGNORE);
    if (done != 0) return true;
    const Clock::duration waited = Clock::now() - start;
    if (gives_up_after(waited)) return false;
    if (waited > 50us) std::this_thread::sleep_for(std::min<Clock::duration>(waited / 32, 5ms));
  }
}

/// MPI counts in ints, and mallocs as much as it sums. malloc keeps pieces this small for next
/// time.
template <class T, class Call>
void in_pieces(std::span<T> values, const Call& call) {
  constexpr std::size_t most = (4 << 20) / sizeof(T);
  for (std::size_t at = 0; at < values.size(); at += most)
    call(&values[at], static_cast<int>(std::min(most, values.size() - at)));
}

template <class T>
void sum_over(MPI_Comm ranks, std::span<T> values) {
  in_pieces(values, [&](T* piece, int count) {
    WEFT_CALL_MPI(MPI_Allreduce, MPI_IN_PLACE, piece, count,
                  std::is_same_v<T, float> ? MPI_FLOAT : MPI_DOUBLE, MPI_SUM, ranks);
  });
}

std::string broadcast(MPI_Comm ranks, std::string bytes) {
  std::uint64_t size = bytes.size();
  WEFT_CALL_MPI(MPI_Bcast, &size, 1, MPI_UINT64_T, 0, ranks);
  bytes.resize(size);
  in_pieces(std::span(bytes), [&](char* piece, int count) {
    WEFT_CALL_MPI(MPI_Bcast, piece, count, MPI_BYTE, 0, ranks);
  });
  return bytes;
}

/// One thread at a time is in MPI: the worker while it has jobs, and otherwise the caller.
class MpiTransport final : public Transport {
 public:
  MpiTransport() {
    // Communicators of our own, so that nothing mixes with the program's messages.
    WEFT_CALL_MPI(MPI_Comm_dup, MPI_COMM_WORLD, &all_);
    WEFT_CALL_MPI(MPI_Comm_set_errhandler, all_, MPI_ERRORS_RETURN);
    WEFT_CALL_MPI(MPI_Comm_dup, all_, &failed_);
    WEFT_CALL_MPI(MPI_Comm_split_type, all_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine_);
    place_ = {ask(MPI_Comm_rank, all_), ask(MPI_Comm_size, all_), ask(MPI_Comm_rank, machine_),
              ask(MPI_Comm_size, machine_)};
  }

  Ranks::Place place() const override { return place_; }

  void sum(std::span<double> numbers) override {
    finish_and_meet(Purpose::Sum, numbers.size());
    sum_over(all_, numbers);
  }

  void sum_on_machine(std::span<double> numbers) override {
    finish_and_meet(Purpose::SumOnMachine, numbers.size());
    sum_over(machine_, numbers);
  }

  std::string from_first(std::string bytes) override {
    finish_and_meet(Purpose::FromFirst);
    return broadcast(all_, std::move(bytes));
  }

  void start_sum(const Tensor& values, std::function<void()> done) override {
    if (values.device().is_gpu()) return start_nccl_sum(values, *this);
    WEFT_CHECK(values.device() == Device::cpu(), "ranks cannot sum tensors on {}", values.device());
    std::function<void()> job = [this, values, done = std::move(done)] {
      const std::size_t count = values.numel();
      meet(Purpose::Gradients, count * size_of(values.dtype()));
      values.dtype() == DType::F64 ? sum_over(all_, std::span(values.mutable_data<double>(), count))
                                   : sum_over(all_, std::span(values.mutable_data<float>(), count));
      done();
    };
    allows_threads_ ? worker_.add(std::move(job)) : job();
  }

  std::optional<std::string> failure_to_print(const std::string& message) {
    const bool is_shared = all_give_up() && broadcast(failed_, message) == message;
    if (place_.index > 0 && is_shared) return std::nullopt;
    return is_shared ? message : fmt::format("rank {}: {}", place_.index, message);
  }

  /// MPI_Finalize waits for every rank, so it is only for when all are known to be leaving.
  void leave(int status) noexcept {
    if (ask(MPI_Finalized) != 0) return;
    std::fflush(nullptr);
    try {
      if (status == 0 && !has_given_up_) {
        finish_and_meet(Purpose::Leave);
        MPI_Finalize();
        return;
      }
    } catch (const std::exception&) {
      status = 1;  // the ranks that came for something else say why
      std::this_thread::sleep_for(patience);
    }
    all_give_up() ? MPI_Finalize() : MPI_Abort(MPI_COMM_WORLD, std::max(status, 1));
  }

 private:
  enum class Purpose : std::uint8_t { Sum, SumOnMachine, FromFirst, Gradients, Leave };
  static constexpr std::array purposes{"to sum numbers", "to share out cores",
                                       "to hear from the first", "to sum gradients", "to end"};
  static constexpr std::chrono::seconds patience{2};

  /// Waits, asleep, until all the ranks have come, and checks that they came for the same thing.
  void meet(Purpose purpose, std::size_t size = 0) {
    WEFT_CHECK(!has_given_up_, "this rank has failed, and has left the others");
    const auto kind = static_cast<int64_t>(purpose);
    const auto amount = static_cast<int64_t>(size);
    extremes_ = {kind, -kind, amount, -amount};
    MPI_Request request = MPI_REQUEST_NULL;
    WEFT_CALL_MPI(MPI_Iallreduce, MPI_IN_PLACE, extremes_.data(), 4, MPI_INT64_T, MPI_MAX, all_,
                  &request);
    WEFT_CHECK(completes(request, [this](Clock::duration) { return has_given_up_.load(); }),
               "this rank has failed while its gradients were on their way");
    WEFT_CHECK(extremes_[0] == -extremes_[1],
               "the ranks are out of step: one has come {}, and another {}",
               purposes.at(-extremes_[1]), purposes.at(extremes_[0]));
    WEFT_CHECK(extremes_[2] == -extremes_[3],
               "the ranks have come {} of different sizes, from {} to {}; they need the same model "
               "and flags",
               purposes.at(kind), -extremes_[3], extremes_[2]);
  }

  void finish_and_meet(Purpose purpose, std::size_t size = 0) {
    if (const std::exception_ptr failure = worker_.finish()) std::rethrow_exception(failure);
    meet(purpose, size);
  }

  /// Gives up, and tells whether all the others soon do too.
  bool all_give_up() {
    if (has_given_up_.exchange(true)) return all_gave_up_;
    worker_.finish();
    MPI_Request request = MPI_REQUEST_NULL;
    WEFT_CALL_MPI(MPI_Ibarrier, failed_, &request);
    return all_gave_up_ = completes(request, [](auto waited) { return waited > patience; });
  }

  MPI_Comm all_ = MPI_COMM_NULL, failed_ = MPI_COMM_NULL, machine_ = MPI_COMM_NULL;
  Ranks::Place place_;
  bool allows_threads_ = ask(MPI_Query_thread) >= MPI_THREAD_SERIALIZED;
  Worker worker_;
  /// Of `meet`. MPI may write here after a rank has given up waiting.
  std::array<int64_t, 4> extremes_{};
  std::atomic<bool> has_given_up_ = false;
  bool all_gave_up_ = false;
};

/// Never destroyed, since it is needed while the process exits.
MpiTransport* joined = nullptr;

void join() {
  const bool starts_mpi = ask(MPI_Initialized) == 0;
  int threads = 0;
  if (starts_mpi) WEFT_CALL_MPI(MPI_Init_thread, nullptr, nullptr, MPI_THREAD_SERIALIZED, &threads);
  WEFT_CHECK(ask(MPI_Comm_size, MPI_COMM_WORLD) >= launched_count(),
             "{} ranks were started, but MPI has not joined them; use the mpirun of the MPI that "
             "Weft was built with, or srun --mpi=pmix",
             launched_count());
  joined = new MpiTransport;
  if (starts_mpi) on_exit([](int status, void*) { joined->leave(status); }, nullptr);
}

}  // namespace
}  // namespace mpi

Ranks launched_ranks() {
  if (mpi::joined == nullptr) {
    if (mpi::launched_count() <= 1 && mpi::ask(MPI_Initialized) == 0) return {};
    mpi::join();
  }
  return Ranks({mpi::joined, [](Transport*) {}});
}

std::optional<std::string> failure_to_print(const std::string& message) {
  if (mpi::joined == nullptr || mpi::ask(MPI_Finalized) != 0) return message;
  return mpi::joined->failure_to_print(message);
}

}  // namespace weft
