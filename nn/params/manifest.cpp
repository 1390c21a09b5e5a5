#include <fmt/ranges.h>
#include <weft/autograd/mode.h>
#include <weft/core/check.h>
#include <weft/nn/params/manifest.h>
#include <weft/ops/join.h>
#include <weft/ops/view.h>

#include <algorithm>

namespace weft {
namespace {

/// For tensors of one shape. It goes by parts, since as doubles two tied embeddings can take more
/// memory than the model.
bool same_values(const Tensor& a, const Tensor& b) {
  constexpr int64_t part = 1 << 16;
  const int64_t count = a.numel();
  const Tensor flat_a = reshape(a, {count});
  const Tensor flat_b = reshape(b, {count});
  for (int64_t first = 0; first < count; first += part) {
    const int64_t end = std::min(first + part, count);
    if (slice(flat_a, 0, first, end).to_vector<double>() !=
        slice(flat_b, 0, first, end).to_vector<double>())
      return false;
  }
  return true;
}

}  // namespace

void Manifest::claim(const std::string& name, const Shape& shape) {
  const bool is_new = stored_shapes_.emplace(name, shape).second;
  WEFT_CHECK(is_new, "there is already a parameter named {}", name);
}

void Manifest::add(const std::string& name, const Shape& shape) {
  claim(name, shape);
  parameters_[name] = {shape, {{name}}};
}

void Manifest::add_alias(const std::string& alias, const std::string& name) {
  claim(alias, parameters_.at(name).shape);
  parameters_.at(name).places.push_back({alias});
}

void Manifest::add_pack(const std::string& pack, const std::vector<std::string>& parts) {
  WEFT_CHECK(!parts.empty(), "cannot pack nothing as {}", pack);
  const Shape& first = parameters_.at(parts[0]).shape;
  int64_t rows = 0;
  for (const std::string& part : parts) {
    const Shape& shape = parameters_.at(part).shape;
    WEFT_CHECK(shape.rank() > 0 && shape.without(0) == first.without(0),
               "cannot pack shapes {} and {} as {}", first, shape, pack);
    rows += shape[0];
  }
  claim(pack, first.with(0, rows));
  rows = 0;
  for (const std::string& part : parts) {
    parameters_.at(part).places.push_back({pack, rows});
    rows += parameters_.at(part).shape[0];
  }
  packs_[pack] = parts;
}

Tensor Manifest::read_at(const StoredTensors& file, const Place& place, const Shape& shape) {
  const Tensor stored = file.entries.at(place.name).read();
  return place.first_row ? slice(stored, 0, *place.first_row, *place.first_row + shape[0]) : stored;
}

std::optional<Tensor> Manifest::read(const StoredTensors& file, const std::string& name) const {
  const Expected& expected = parameters_.at(name);
  for (const Place& place : expected.places) {
    const auto entry = file.entries.find(place.name);
    if (entry != file.entries.end() && entry->second.shape == stored_shapes_.at(place.name))
      return read_at(file, place, expected.shape);
  }
  return std::nullopt;
}

void Manifest::check(const StoredTensors& file) const {
  std::vector<std::string> problems;
  for (const auto& [name, entry] : file.entries) {
    const auto expected = stored_shapes_.find(name);
    if (expected == stored_shapes_.end()) {
      problems.push_back(fmt::format("{} is unused", name));
    } else if (entry.shape != expected->second) {
      problems.push_back(fmt::format("{} is {}, not {}", name, entry.shape, expected->second));
    }
  }
  for (const auto& [name, expected] : parameters_) {
    std::vector<Place> found = expected.places;
    std::erase_if(found, [&](const Place& place) { return !file.entries.contains(place.name); });
    if (found.empty()) problems.push_back(fmt::format("{} is missing", name));
    std::erase_if(found, [&](const Place& place) {
      return file.entries.at(place.name).shape != stored_shapes_.at(place.name);
    });
    for (std::size_t i = 1; i < found.size(); ++i) {
      if (!same_values(read_at(file, found[i], expected.shape),
                       read_at(file, found[0], expected.shape)))
        problems.push_back(
            fmt::format("{} and {} are tied but differ", found[0].name, found[i].name));
    }
  }
  WEFT_CHECK(problems.empty(), "{} does not fit the model: {}", file.name,
             fmt::join(problems, "; "));
}

std::map<std::string, Tensor> Manifest::as_stored(std::map<std::string, Tensor> parameters) const {
  const NoGrad no_grad;
  for (const auto& [pack, parts] : packs_) {
    Tensors tensors;
    for (const std::string& part : parts) tensors.push_back(to(parameters.at(part), Device::cpu()));
    parameters[pack] = concat(tensors);
  }
  for (const auto& [pack, parts] : packs_) {
    for (const std::string& part : parts) parameters.erase(part);
  }
  return parameters;
}

}  // namespace weft
