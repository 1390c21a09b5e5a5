#include <omp.h>
#include <weft/core/check.h>
#include <weft/core/log.h>
#include <weft/core/memory_pool.h>
#include <weft/device/cpu/threads.h>
#include <weft/nn/translation/translator.h>

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>
#include <utility>

namespace weft {

namespace {

/// What those who wait for room in the queue wait on. A request may outlive its Translator.
struct Door {
  std::mutex mutex;
  std::condition_variable room;
};

}  // namespace

struct Translator::Job {
  using Result = std::vector<Translation>;

  Job(std::vector<std::string> given, const std::function<void()>& on_cancel)
      : lines(std::move(given)), after_cancel(on_cancel) {}

  // Only the first of these calls counts.
  void succeed(Result translations) {
    if (!ended.exchange(true)) promise.set_value(std::move(translations));
  }
  void fail(const std::exception_ptr& error) {
    if (!ended.exchange(true)) promise.set_exception(error);
  }
  void cancel() {
    fail(std::make_exception_ptr(Cancelled()));
    after_cancel();
  }

  std::vector<std::string> lines;
  std::function<void()> after_cancel;
  std::atomic<bool> ended = false;
  std::promise<Result> promise;
  std::shared_future<Result> result = promise.get_future();
};

class Translator::Workers {
  using Jobs = std::vector<std::shared_ptr<Job>>;

 public:
  Workers(TranslationEnsemble models, const TranslatorOptions& options)
      : models_(std::move(models)), options_(options) {
    check_translate_options(options.translate);
    WEFT_CHECK(options.workers >= 1 && options.workers <= 1024,
               "a Translator needs from 1 to 1024 workers, not {}", options.workers);
    WEFT_CHECK(options.queue >= 1, "a Translator's queue must hold at least 1 request, not {}",
               options.queue);
    const UseThreads checked(options.threads);
    const int threads =
        options.threads > 0 ? options.threads : std::max(num_threads() / options.workers, 1);
    // Loading left this thread an idle team. GNU OpenMP counts it against the cores, and would then
    // have a worker's threads sleep between ops, which is five times slower.
    if (threads > 1) omp_pause_resource_all(omp_pause_soft);
    for (int i = 0; i < options.workers; ++i)
      threads_.emplace_back([this, threads](const std::stop_token& stop) { work(threads, stop); });
  }
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers() {
    for (std::jthread& thread : threads_) thread.request_stop();
    threads_.clear();
    for (const auto& job : waiting_) job->cancel();
  }

  /// Null if the queue is full, unless it waits.
  std::shared_ptr<Job> add(std::vector<std::string> lines, bool waits) {
    check_lines(lines);
    std::unique_lock lock(door_->mutex);
    const auto has_room = [&] {
      std::erase_if(waiting_, [](const auto& job) { return job->ended.load(); });
      return std::ssize(waiting_) < options_.queue;
    };
    if (waits) door_->room.wait(lock, has_room);
    if (!has_room()) return nullptr;
    waiting_.push_back(std::make_shared<Job>(std::move(lines), [door = door_] {
      const std::scoped_lock between_checks(door->mutex);
      door->room.notify_all();
    }));
    work_.notify_one();
    return waiting_.back();
  }

 private:
  void work(int threads, const std::stop_token& stop) {
    const UseThreads use_threads(threads);
    const UsePool use_pool{MemoryPool({.device = models_.device()})};  // no lock to queue for
    for (TranslateOptions options = options_.translate; !stop.stop_requested();) {
      const Jobs jobs = take(stop, options.first_line);
      try {
        serve(jobs, options, stop);
      } catch (...) {
        for (const auto& job : jobs) job->fail(std::current_exception());
      }
    }
  }

  /// The oldest request, and those behind it that fit its batch. Lines are numbered on from one
  /// batch to the next, so that a repeated request gets new samples.
  Jobs take(const std::stop_token& stop, int64_t& first_line) {
    std::unique_lock lock(door_->mutex);
    work_.wait(lock, stop, [&] { return !waiting_.empty(); });
    Jobs jobs;
    int64_t lines = 0;
    for (; !waiting_.empty(); waiting_.pop_front()) {
      if (waiting_.front()->ended) continue;
      const int64_t more = std::ssize(waiting_.front()->lines);
      if (lines > 0 && lines + more > options_.translate.batch_size) break;
      jobs.push_back(waiting_.front());
      lines += more;
    }
    first_line = std::exchange(next_line_, next_line_ + lines);
    door_->room.notify_all();
    return jobs;
  }

  void serve(const Jobs& jobs, TranslateOptions& options, const std::stop_token& stop) {
    std::vector<std::string> lines;
    std::vector<const Job*> owners;
    std::vector<std::size_t> places;  // of each line, in its own request
    for (const auto& job : jobs) {
      lines.insert(lines.end(), job->lines.begin(), job->lines.end());
      owners.resize(lines.size(), job.get());
      for (std::size_t place = 0; place < job->lines.size(); ++place) places.push_back(place);
    }
    options.gives_up = [&](std::size_t line) {
      return owners[line]->ended || stop.stop_requested();
    };
    const std::vector<Translation> all = detail::translate(models_, lines, places, options);
    if (stop.stop_requested()) throw Cancelled();
    auto next = all.begin();
    for (const auto& job : jobs) {
      std::vector<Translation> own(next, next + std::ssize(job->lines));
      next += std::ssize(own);
      warn_of(own);
      job->succeed(std::move(own));
    }
  }

  void warn_of(const std::vector<Translation>& translations) {
    for (int64_t line = 1; const Translation& translation : translations) {
      for (const std::string& message : translation.warnings(line++)) {
        const std::scoped_lock lock(log_mutex_);
        options_.log ? options_.log(message) : log_warning(message);
      }
    }
  }

  TranslationEnsemble models_;
  TranslatorOptions options_;
  std::shared_ptr<Door> door_ = std::make_shared<Door>();  // its mutex guards the next three
  std::condition_variable_any work_;
  std::deque<std::shared_ptr<Job>> waiting_;
  int64_t next_line_ = options_.translate.first_line;
  std::mutex log_mutex_;
  std::vector<std::jthread> threads_;  // last, so that they end first
};

std::vector<Translation> Translator::Request::get() const { return job_->result.get(); }

bool Translator::Request::wait_for(double seconds) const {
  constexpr double year = 3.2e7;  // a longer time would overflow the clock
  return job_->result.wait_for(std::chrono::duration<double>(std::min(seconds, year))) ==
         std::future_status::ready;
}

void Translator::Request::cancel() const { job_->cancel(); }

Translator::Translator(const TranslationEnsemble& models, const TranslatorOptions& options)
    : workers_(std::make_unique<Workers>(models, options)) {}

Translator::Translator(const std::filesystem::path& folder, const TranslatorOptions& options)
    : Translator(TranslationModel::open(folder, {.serving = Serving::AsStored}), options) {}

Translator::~Translator() = default;

Translator::Request Translator::submit(std::vector<std::string> lines) const {
  return Request(workers_->add(std::move(lines), true));
}

std::optional<Translator::Request> Translator::try_submit(std::vector<std::string> lines) const {
  const std::shared_ptr<Job> job = workers_->add(std::move(lines), false);
  return job ? std::optional(Request(job)) : std::nullopt;
}

}  // namespace weft
