#include <fmt/ranges.h>
#include <weft/core/check.h>
#include <weft/nn/params/manifest.h>

#include <algorithm>

namespace weft {

void Manifest::add(const std::string& name, const Shape& shape) {
  add_alias(name, name);
  parameters_[name].shape = shape;
}

void Manifest::add_alias(const std::string& alias, const std::string& name) {
  const bool is_new = parameter_of_name_.emplace(alias, name).second;
  WEFT_CHECK(is_new, "there is already a parameter named {}", alias);
  parameters_[name].names.push_back(alias);
}

std::optional<Tensor> Manifest::read(const SafetensorsFile& file, const std::string& name) const {
  const Expected& expected = parameters_.at(name);
  for (const std::string& candidate : expected.names) {
    const auto entry = file.entries().find(candidate);
    if (entry != file.entries().end() && entry->second.shape == expected.shape) {
      return file.read(candidate, Device::cpu());
    }
  }
  return std::nullopt;
}

void Manifest::check(const SafetensorsFile& file) const {
  std::vector<std::string> problems;
  for (const auto& [name, expected] : parameters_) {
    std::vector<std::string> found = expected.names;
    std::erase_if(found,
                  [&](const auto& candidate) { return !file.entries().contains(candidate); });
    if (found.empty()) problems.push_back(fmt::format("{} is missing", name));
    for (const std::string& stored : found) {
      if (const Shape& shape = file.entries().at(stored).shape; shape != expected.shape) {
        problems.push_back(fmt::format("{} is {}, not {}", stored, shape, expected.shape));
      } else if (stored != found[0] &&
                 file.read(stored).to_vector<double>() != file.read(found[0]).to_vector<double>()) {
        problems.push_back(fmt::format("{} and {} are tied but differ", found[0], stored));
      }
    }
  }
  for (const auto& [name, entry] : file.entries()) {
    if (!parameter_of_name_.contains(name)) problems.push_back(fmt::format("{} is unused", name));
  }
  WEFT_CHECK(problems.empty(), "{} does not fit the model: {}", file.name(),
             fmt::join(problems, "; "));
}

}  // namespace weft
