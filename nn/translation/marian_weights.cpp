#include <weft/autograd/mode.h>
#include <weft/core/check.h>
#include <weft/nn/translation/marian_weights.h>
#include <weft/ops/create.h>
#include <weft/ops/elementwise.h>
#include <weft/ops/index.h>
#include <weft/ops/reduce.h>
#include <weft/ops/view.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace weft {
namespace {

using Entry = StoredTensors::Entry;

constexpr const char* embedding_name = "embed.weight";
constexpr const char* marian_bias = "final_logits_bias";
/// A file has one or more of these, all the same.
constexpr const char* marian_embeddings[] = {"model.shared.weight",
                                             "model.encoder.embed_tokens.weight",
                                             "model.decoder.embed_tokens.weight", "lm_head.weight"};
constexpr const char* marian_positions[] = {"model.encoder.embed_positions.weight",
                                            "model.decoder.embed_positions.weight"};

/// Parts of the layers' names. The first that occurs in a name counts.
struct Spellings {
  std::string_view weft, marian;
};
constexpr Spellings layer_parts[] = {
    {".self_attention.norm.", ".self_attn_layer_norm."},
    {".self_attention.", ".self_attn."},
    {".cross_attention.norm.", ".encoder_attn_layer_norm."},
    {".cross_attention.", ".encoder_attn."},
    {".feed_forward.norm.", ".final_layer_norm."},
    {".feed_forward.up.", ".fc1."},
    {".feed_forward.down.", ".fc2."},
};
constexpr std::string_view marian_prefix = "model.";

std::string respelled(std::string name, std::string_view Spellings::* from,
                      std::string_view Spellings::* into) {
  for (const Spellings& part : layer_parts) {
    if (const std::size_t at = name.find(part.*from); at != std::string::npos)
      return name.replace(at, (part.*from).size(), part.*into);
  }
  return name;
}

/// Removes the entry, if there is one.
std::optional<Entry> take(StoredTensors& stored, const char* name, const Shape& shape) {
  auto node = stored.entries.extract(name);
  if (node.empty()) return std::nullopt;
  WEFT_CHECK(node.mapped().shape == shape, "{}: {} is {}, but by config.json it must be {}",
             stored.name, name, node.mapped().shape, shape);
  return std::move(node.mapped());
}

std::size_t byte_count(const Tensor& x) { return x.numel() * size_of(x.dtype()); }

bool same_values(const Tensor& a, const Tensor& b) {
  return std::memcmp(a.bytes(), to(b, a.dtype()).bytes(), byte_count(a)) == 0;
}

Entry take_embedding(StoredTensors& stored, const TransformerConfig& config) {
  std::optional<Entry> first;
  for (const char* name : marian_embeddings) {
    const std::optional<Entry> entry = take(stored, name, {config.vocab, config.width});
    WEFT_CHECK(!entry || !first || same_values(first->read(), entry->read()),
               "{}: {} differs from the other embeddings, but Weft has one for the source, the "
               "target and the output",
               stored.name, name);
    if (!first) first = entry;
  }
  WEFT_CHECK(first.has_value(), "{} has no {}", stored.name, marian_embeddings[0]);
  return *first;
}

void drop_positions(StoredTensors& stored, const TransformerConfig& config) {
  constexpr double rounding = 0.01;  // more than bf16's
  for (const char* name : marian_positions) {
    const std::optional<Entry> entry = take(stored, name, {config.max_positions, config.width});
    if (!entry) continue;
    const Tensor sinusoids =
        sinusoidal_positions(config.max_positions, config.width, {DType::F32, Device::cpu()});
    WEFT_CHECK(max(abs(to(entry->read(), DType::F32) - sinusoids)).item<double>() < rounding,
               "{}: {} is not the table of sinusoids, and learned positions are not supported",
               stored.name, name);
  }
}

/// Makes row i what row order[i] was. In place, as the embedding is about half of a model.
void reorder_rows(const Tensor& table, const Ids& order) {
  const std::size_t width = byte_count(table) / order.size();
  const auto row = [width, bytes = table.mutable_bytes()](int64_t i) { return bytes + i * width; };
  std::vector<std::byte> held(width);
  std::vector<bool> placed(order.size());
  for (int64_t first = 0; first < std::ssize(order); ++first) {
    if (placed[first] || order[first] == first) continue;
    std::memcpy(held.data(), row(first), width);
    for (int64_t at = first; !placed[at]; at = order[at]) {
      std::memcpy(row(at), order[at] == first ? held.data() : row(order[at]), width);
      placed[at] = true;
    }
  }
}

Entry reordered(const Entry& entry, const Shape& shape, const Ids& order) {
  return {shape, [read = entry.read, shape, order] {
            const Tensor table = read();
            reorder_rows(table, order);
            return reshape(table, shape);
          }};
}

/// Marian's decoder starts from zeros, and CTranslate2 assumes so. This takes the start token's
/// embedding off every row, and gives it back through the biases of the two blocks that read
/// embeddings. The logits of a position all move by one amount, so no probability changes.
void start_from_zeros(NamedTensors& tensors, const TransformerConfig& config) {
  Tensor& embedding = tensors.at(embedding_name);
  const Tensor start = select(embedding, 0, token::start);
  embedding = embedding - start;
  const Tensor taken = config.scaled_embeddings ? start * std::sqrt(config.width) : start;
  for (const char* stack : {"encoder", "decoder"}) {
    const auto part = [&](std::string_view projection, std::string_view kind) -> Tensor& {
      return tensors.at(fmt::format("{}.layers.0.self_attention.{}.{}", stack, projection, kind));
    };
    for (const char* name : {"q_proj", "k_proj", "v_proj"})
      part(name, "bias") = part(name, "bias") + sum(part(name, "weight") * taken, 1);
    part("out_proj", "bias") = part("out_proj", "bias") + taken;  // for the residual sum
  }
}

}  // namespace

StoredTensors open_marian_weights(const std::filesystem::path& path,
                                  const TransformerConfig& config, const Ids& marian_ids) {
  StoredTensors stored = StoredTensors::map_weights(path);
  StoredTensors weights{stored.name};
  const Entry embedding = take_embedding(stored, config);
  weights.entries[embedding_name] = reordered(embedding, embedding.shape, marian_ids);
  if (const auto bias = take(stored, marian_bias, {1, config.vocab}))
    weights.entries[output_bias_name] = reordered(*bias, {config.vocab}, marian_ids);
  drop_positions(stored, config);
  for (const auto& [given, entry] : stored.entries) {
    const std::string name =
        given.starts_with(marian_prefix) ? given.substr(marian_prefix.size()) : given;
    const bool is_new =
        weights.entries.emplace(respelled(name, &Spellings::marian, &Spellings::weft), entry)
            .second;
    WEFT_CHECK(is_new, "{} holds {:.200} under two names", stored.name, name);
  }
  return weights;
}

void save_marian_weights(const std::filesystem::path& path, const Params& params,
                         const TransformerConfig& config, const Ids& marian_ids) {
  const NoGrad no_grad;
  NamedTensors own = params.masters();
  for (auto& [name, tensor] : own) tensor = to(to(tensor, Device::cpu()), DType::F32);
  own.emplace(output_bias_name, zeros({config.vocab}, {DType::F32, Device::cpu()}));
  start_from_zeros(own, config);

  Ids weft_ids(marian_ids.size());
  for (int64_t id = 0; id < config.vocab; ++id) weft_ids[marian_ids[id]] = id;
  const Tensor order = from_values(weft_ids, {config.vocab}, Device::cpu());
  const auto take_in_order = [&](const char* name) {
    return index_select(own.extract(name).mapped(), 0, order);
  };
  NamedTensors tensors{{marian_embeddings[0], take_in_order(embedding_name)},
                       {marian_bias, unsqueeze(take_in_order(output_bias_name), 0)}};
  for (const auto& [name, tensor] : own) {
    tensors[std::string(marian_prefix) + respelled(name, &Spellings::weft, &Spellings::marian)] =
        tensor;
  }
  save_safetensors(path, tensors, {{"format", "pt"}});  // which transformers asks for
}

}  // namespace weft
