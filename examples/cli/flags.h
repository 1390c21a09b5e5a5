// The kinds of flag that several commands have.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "command.h"

namespace weft::cli {

inline const CLI::Range at_least_0(int64_t{0}, int64_t{1'000'000'000});
inline const CLI::Range at_least_1(int64_t{1}, int64_t{1'000'000'000});

inline void add_encoding(CLI::App& command, std::string& encoding) {
  command.add_option("--encoding", encoding, "Of the text that is read, such as latin1 or UTF-16");
}

/// A flag that picks a value by its name, which is also what the help and a saved config show.
template <class Value>
void add_choice(CLI::App& command, const std::string& flag, Value& value,
                const std::map<std::string, Value>& choices, const std::string& description) {
  const auto pick = [&value, choices](const std::string& name) { value = choices.at(name); };
  CLI::Option* option = command.add_option_function<std::string>(flag, pick, description);
  option->check(CLI::IsMember(choices));
  for (const auto& [name, choice] : choices) {
    if (choice == value) option->default_str(name);
  }
}

/// So that a saved config works from any folder.
inline std::string absolute_path(const std::string& given) {
  return given.empty() ? given : std::filesystem::absolute(given).string();
}

inline CLI::Option* add_path(CLI::App& command, const std::string& flag,
                             std::filesystem::path& path, const std::string& description) {
  return command.add_option(flag, path, description)->transform(absolute_path);
}

inline CLI::Option* add_count(CLI::App& command, const std::string& flag, int64_t& count,
                              const std::string& description,
                              const CLI::Range& range = at_least_0) {
  return command.add_option(flag, count, description)->check(range);
}

}  // namespace weft::cli
