#pragma once

#include <weft/core/error.h>
#include <weft/nn/translation/translate.h>

#include <memory>
#include <optional>

namespace weft {

struct TranslatorOptions {
  /// For every request. Its hook is called on the workers' threads, and its `gives_up` not at all.
  TranslateOptions translate{};
  /// How many batches are translated at a time.
  int workers = 1;
  /// Of each worker; 0 shares out `num_threads()`.
  int threads = 0;
  /// The most requests that wait for a worker.
  int64_t queue = 64;
  /// Gets each warning, one call at a time, in place of the log.
  std::function<void(const std::string& message)> log{};
};

/// What `get` throws for a request that was cancelled.
class Cancelled : public Error {
 public:
  Cancelled() : Error("the translation was cancelled") {}
};

/// Translates for any number of threads, on workers that share one copy of the weights. Small
/// requests that wait together are searched together.
class Translator {
  struct Job;

 public:
  /// A copy is another handle to the same request. It may outlive the Translator.
  class Request {
   public:
    /// Waits. Throws what went wrong, or Cancelled.
    std::vector<Translation> get() const;
    /// Whether it ended within that time.
    bool wait_for(double seconds) const;
    /// Ends it at once, unless it has ended. Its worker drops it at the next step.
    void cancel() const;

   private:
    friend class Translator;
    explicit Request(std::shared_ptr<Job> job) : job_(std::move(job)) {}

    std::shared_ptr<Job> job_;
  };

  explicit Translator(const TranslationEnsemble& models, const TranslatorOptions& options = {});
  /// Opens a model folder to be served as it is stored.
  explicit Translator(const std::filesystem::path& folder, const TranslatorOptions& options = {});
  Translator(const Translator&) = delete;
  Translator& operator=(const Translator&) = delete;
  /// Cancels whatever has not ended.
  ~Translator();

  /// Waits while the queue is full.
  Request submit(std::vector<std::string> lines) const;
  /// Nothing if the queue is full.
  std::optional<Request> try_submit(std::vector<std::string> lines) const;
  std::vector<Translation> translate(std::vector<std::string> lines) const {
    return submit(std::move(lines)).get();
  }

 private:
  class Workers;

  std::unique_ptr<Workers> workers_;
};

}  // namespace weft
