#pragma once

#include <weft/core/tensor.h>
#include <weft/nn/io/safetensors.h>
#include <weft/nn/io/stored_tensors.h>
#include <weft/nn/params/init.h>
#include <weft/nn/params/names.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace weft {

/// For a model that only runs: its parameters are frozen, and on the CPU in f32 its matrices are
/// laid out once for `linear`.
enum class Serving : std::uint8_t {
  Off,
  AsStored,  ///< int8 where the file has that, and otherwise f32
  F32,
  Int8,  ///< each row of a matrix, and of what it multiplies, is rounded to bytes
};

struct ParamsOptions {
  Device device = default_device();
  /// A parameter's first values depend on this and on its name, not on the order of making.
  std::uint64_t seed = 0;
  /// With f16 or bf16, each parameter is the rounded copy of an f32 master.
  DType dtype = DType::F32;
  Serving serving = Serving::Off;
};

class Scope;

/// A model's parameters, by name. A copy is another handle to the same ones.
class Params {
 public:
  explicit Params(const ParamsOptions& options = {});
  /// Parameters take their values from the file as they are made. The first use of any of them
  /// calls `check`.
  static Params open(const std::filesystem::path& path, const ParamsOptions& options = {});
  static Params open(StoredTensors file, const ParamsOptions& options = {});

  Scope root() const;
  const std::map<std::string, Tensor>& named() const;
  /// The values that are updated, averaged and saved: the parameters themselves, or the f32 masters
  /// of 16-bit ones. An optimiser writes once to each of the two. A change to only one is passed
  /// on to the other at the next call of this.
  const std::map<std::string, Tensor>& masters() const;
  /// The number of elements in all of them.
  int64_t numel() const;
  /// A frozen parameter gets no gradient, and so no update. Each pattern must match some name.
  void freeze(const NamePatterns& patterns) const;
  void unfreeze(const NamePatterns& patterns) const;
  /// After `open`: throws with every name that is missing from the file, unused or misshapen.
  void check() const;

 private:
  struct State;
  friend class Scope;
  friend void save(const Params& params, const std::filesystem::path& path,
                   const Metadata& metadata);
  friend void load(const Params& params, const std::filesystem::path& path);

  std::shared_ptr<State> state_;
};

/// A place in the tree of names, and the only way to make a parameter.
class Scope {
 public:
  Scope operator/(std::string_view name) const { return {params_, path_to(name)}; }
  Scope operator/(std::integral auto number) const { return *this / std::to_string(number); }

  /// Throws if the name is taken.
  Tensor param(std::string_view name, const Shape& shape, const Init& init) const;
  /// A parameter [out, in] for `linear` or `embedding`, which Serving lays out.
  Tensor matrix(std::string_view name, const Shape& shape, const Init& init) const;
  /// Gives a parameter a second name, under which a file may hold it instead. Returns it.
  Tensor tie(std::string_view name, const Tensor& parameter) const;
  /// Files hold these parameters under one name, joined along their first axis, though one that has
  /// them apart loads too. Returns the whole name.
  std::string pack(std::string_view name, const Tensors& parameters) const;
  /// The dtype and device of the parameters.
  TensorOptions options() const;

 private:
  friend class Params;

  Scope(Params params, std::string path) : params_(std::move(params)), path_(std::move(path)) {}
  std::string path_to(std::string_view name) const;
  Tensor add(std::string_view name, const Tensor& parameter, const Init& init) const;

  Params params_;
  std::string path_;
};

/// `count` modules, each made as Module{s / "N", args...}.
template <class Module, class... Args>
std::vector<Module> repeat(const Scope& s, int64_t count, const Args&... args) {
  std::vector<Module> modules;
  modules.reserve(std::max<int64_t>(count, 0));
  for (int64_t i = 0; i < count; ++i) modules.push_back(Module{s / i, args...});
  return modules;
}

/// Matrices that are served as int8 are saved so.
void save(const Params& params, const std::filesystem::path& path, const Metadata& metadata = {});
/// Changes nothing, and lists every missing, unused or misshapen name, unless the file fits.
void load(const Params& params, const std::filesystem::path& path);

}  // namespace weft
