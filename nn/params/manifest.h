#pragma once

#include <weft/nn/io/stored_tensors.h>

#include <map>
#include <optional>
#include <string>

namespace weft {

/// The names and shapes that a model expects of a weights file.
class Manifest {
 public:
  /// All three throw if the name is taken.
  void add(const std::string& name, const Shape& shape);
  void add_alias(const std::string& alias, const std::string& name);
  /// One tensor that holds these parameters, joined along their first axis.
  void add_pack(const std::string& pack, const std::vector<std::string>& parts);

  /// The parameter's values, if the file has them in the right shape in any of its places.
  std::optional<Tensor> read(const StoredTensors& file, const std::string& name) const;
  /// Throws with everything in which the file differs.
  void check(const StoredTensors& file) const;
  /// What a file is to hold for these parameters.
  std::map<std::string, Tensor> as_stored(std::map<std::string, Tensor> parameters) const;

 private:
  /// Where a file may have a parameter: a tensor, or in a pack its rows from `first_row`.
  struct Place {
    std::string name;
    std::optional<int64_t> first_row{};
  };

  struct Expected {
    Shape shape;
    std::vector<Place> places;
  };

  void claim(const std::string& name, const Shape& shape);
  static Tensor read_at(const StoredTensors& file, const Place& place, const Shape& shape);

  std::map<std::string, Expected> parameters_;
  std::map<std::string, Shape> stored_shapes_;
  std::map<std::string, std::vector<std::string>> packs_;
};

}  // namespace weft
