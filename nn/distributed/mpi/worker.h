#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>

namespace weft::mpi {

/// Runs jobs in order on a thread of its own, which starts with the first. It is never destroyed.
class Worker {
 public:
  void add(std::function<void()> job) {
    const std::scoped_lock lock(mutex_);
    if (!thread_.joinable()) thread_ = std::thread([this] { serve(); });
    jobs_.push_back(std::move(job));
    changed_.notify_all();
  }

  /// Waits for the jobs, and returns what one has thrown. None runs after that one.
  std::exception_ptr finish() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return jobs_.empty(); });
    return failure_;
  }

 private:
  void serve() {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [this] { return !jobs_.empty(); });
      const std::function<void()>& job = jobs_.front();
      lock.unlock();
      try {
        if (!failure_) job();
      } catch (...) {
        failure_ = std::current_exception();
      }
      lock.lock();
      jobs_.pop_front();
      changed_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> jobs_;
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace weft::mpi
