#include <weft/core/check.h>
#include <weft/core/log.h>
#include <weft/nn/data/parallel_text.h>
#include <weft/nn/data/text.h>

#include <algorithm>

namespace weft {
namespace {

void report_skipped(std::string_view name, std::size_t total, std::size_t kept,
                    std::string_view reason) {
  WEFT_CHECK(kept > 0, "{}: every pair has {}", name, reason);
  if (kept == total) return;
  log_warning(
      fmt::format("{}: skipped {} of {} pairs, which have {}", name, total - kept, total, reason));
}

}  // namespace

ParallelText ParallelText::read(const std::filesystem::path& source,
                                const std::filesystem::path& target, const std::string& encoding) {
  const std::vector<std::string> sources = read_lines(source, encoding);
  const std::vector<std::string> targets = read_lines(target, encoding);
  WEFT_CHECK(sources.size() == targets.size(), "{} has {} lines, but {} has {}: they must match",
             source.string(), sources.size(), target.string(), targets.size());
  ParallelText text{fmt::format("{} and {}", source.string(), target.string()), {}, {}};
  WEFT_CHECK(!sources.empty(), "{} are empty", text.name);
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (is_blank(sources[i]) || is_blank(targets[i])) continue;
    text.sources.emplace_back(trimmed(sources[i]));
    text.targets.emplace_back(trimmed(targets[i]));
  }
  report_skipped(text.name, sources.size(), text.sources.size(), "a blank side");
  return text;
}

std::vector<IdPair> ParallelText::encode(const Vocabulary& vocabulary, int64_t max_length) const {
  std::vector<IdPair> pairs;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    IdPair pair{vocabulary.encode(sources[i]), vocabulary.encode(targets[i])};
    if (std::max(std::ssize(pair.source), std::ssize(pair.target)) > max_length) continue;
    pairs.push_back(std::move(pair));
  }
  report_skipped(name, sources.size(), pairs.size(),
                 fmt::format("more than {} subwords on a side", max_length));
  return pairs;
}

}  // namespace weft
