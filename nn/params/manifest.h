#pragma once

#include <weft/nn/io/safetensors.h>

#include <map>
#include <optional>
#include <string>

namespace weft {

/// The names and shapes that a model expects of a weights file.
class Manifest {
 public:
  /// Both throw if the name is taken.
  void add(const std::string& name, const Shape& shape);
  void add_alias(const std::string& alias, const std::string& name);

  /// The parameter's values, if the file has them in its shape under any of its names.
  std::optional<Tensor> read(const SafetensorsFile& file, const std::string& name) const;
  /// Throws with everything in which the file differs.
  void check(const SafetensorsFile& file) const;

 private:
  struct Expected {
    Shape shape;
    std::vector<std::string> names;
  };

  std::map<std::string, Expected> parameters_;
  std::map<std::string, std::string> parameter_of_name_;
};

}  // namespace weft
