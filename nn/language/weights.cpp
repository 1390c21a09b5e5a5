#include <weft/autograd/mode.h>
#include <weft/core/check.h>
#include <weft/nn/language/weights.h>
#include <weft/ops/view.h>

namespace weft {
namespace {

namespace fs = std::filesystem;

/// Masks and tables that older files hold, and the config decides.
bool is_buffer(const std::string& name) {
  return matches_any({"*.attn.bias", "*.attn.masked_bias", "*.rotary_emb.inv_freq"}, name);
}

/// GPT-2's files have the matrices of its blocks as [in, out].
bool is_transposed(const std::string& name, const Shape& shape, const LanguageConfig& config) {
  return std::holds_alternative<GptConfig>(config) && name.starts_with("transformer.h.") &&
         shape.rank() == 2;
}

/// A file that was saved without the output layer lacks the name of the rest.
std::string whole_name(const std::string& name, const LanguageConfig& config) {
  const std::string body = std::holds_alternative<GptConfig>(config)     ? "transformer."
                           : std::holds_alternative<LlamaConfig>(config) ? "model."
                                                                         : "";
  return name.starts_with(body) || name.starts_with("lm_head.") ? name : body + name;
}

}  // namespace

StoredTensors open_weights(const fs::path& path, const LanguageConfig& config) {
  const StoredTensors stored = StoredTensors::map_weights(path);
  StoredTensors weights{stored.name};
  for (const auto& [given, entry] : stored.entries) {
    if (is_buffer(given)) continue;
    const std::string name = whole_name(given, config);
    WEFT_CHECK(!weights.entries.contains(name), "{} holds {:.200} under two names", stored.name,
               name);
    const bool transposed = is_transposed(name, entry.shape, config);
    const auto read = [=, read_stored = entry.read] {
      const Tensor values = read_stored();
      WEFT_CHECK(is_floating(values.dtype()), "{}: {} holds integers, which are not supported",
                 path.string(), name);
      return transposed ? contiguous(transpose(values)) : values;
    };
    weights.entries[name] = {transposed ? Shape{entry.shape[1], entry.shape[0]} : entry.shape,
                             read};
  }
  return weights;
}

void save_weights(const fs::path& path, const Params& params, const LanguageConfig& config,
                  Metadata metadata) {
  const NoGrad no_grad;
  std::map<std::string, Tensor> tensors = params.masters();
  for (auto& [name, tensor] : tensors) {
    if (is_transposed(name, tensor.shape(), config)) tensor = transpose(tensor);
  }
  metadata["format"] = "pt";  // which transformers asks for
  save_safetensors(path, tensors, metadata);
}

}  // namespace weft
