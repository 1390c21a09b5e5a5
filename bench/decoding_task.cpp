#include "decoding_task.h"

#include <weft/core/check.h>

#include <charconv>
#include <map>
#include <sstream>

namespace weft::bench {
namespace {

using Numbers = std::map<std::string, int64_t*>;

/// Sets the defaults of the task's kind, and returns the numbers that its name may change.
Numbers numbers_of(DecodingTask& task) {
  Numbers numbers{{"source", &task.source}};
  if (task.kind == "translate") {
    numbers.insert({{"target", &task.target}, {"beam", &task.beam}, {"batch", &task.batch}});
  } else if (task.kind == "generate") {
    task.source = task.target = 32;
    numbers.insert({"target", &task.target});
  } else {
    task.source = 10;
    task.beam = 4;
    numbers.insert({{"workers", &task.workers}, {"callers", &task.callers}, {"beam", &task.beam}});
  }
  return numbers;
}

bool read_number(const std::string& part, const Numbers& numbers) {
  for (const auto& [word, number] : numbers) {
    if (!part.starts_with(word)) continue;
    const char* end = part.data() + part.size();
    const auto read = std::from_chars(part.data() + word.size(), end, *number);
    return read.ec == std::errc() && read.ptr == end && *number > 0;
  }
  return false;
}

}  // namespace

bool DecodingTask::is_named_by(const std::string& name) {
  const std::string kind = name.substr(0, name.find(':'));
  return kind == "translate" || kind == "generate" || kind == "serve";
}

DecodingTask DecodingTask::parse(const std::string& name) {
  DecodingTask task{name};
  std::istringstream parts(name);
  std::getline(parts, task.kind, ':');
  std::getline(parts, task.model, ':');
  const bool is_preset = task.model == "tiny" || task.model == "base" || task.model == "big";
  WEFT_CHECK(is_named_by(name) && (task.kind == "generate" ? task.model == "gpt2" : is_preset),
             "unknown workload {}; for decoding there are {}", name, names);
  const Numbers numbers = numbers_of(task);
  for (std::string part; std::getline(parts, part, ':');) {
    if (part == "f32" || part == "int8") {
      task.precision = part;
    } else {
      WEFT_CHECK(read_number(part, numbers), "cannot use '{}' in {}; there are {}, with N from 1",
                 part, name, names);
    }
  }
  if (task.kind == "serve") task.target = 2 * task.source + 16;  // a Translator's length limit
  return task;
}

}  // namespace weft::bench
