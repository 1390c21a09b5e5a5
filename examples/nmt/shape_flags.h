// The flags for a translator's shape and dropouts. Their names are those of `settings_of`, and
// `check_settings` has their limits.
#pragma once

#include <weft/nn/layers/activation_names.h>
#include <weft/nn/models/transformer.h>

#include "cli/flags.h"

namespace weft::cli {

/// Gives `config` what no flag or preset chooses, and the vocabulary's size, from another model.
inline void inherit_unflagged(TransformerConfig& config, const TransformerConfig& start) {
  config.vocab = start.vocab;
  config.max_positions = start.max_positions;
  config.scaled_embeddings = start.scaled_embeddings;
  config.output_bias = start.output_bias;
}

inline void add_shape_flags(CLI::App& command, TransformerConfig& config) {
  command.add_option("--vocab-size", config.vocab, "Subwords, for both languages");
  command.add_option("--width", config.width, "Of the embeddings and of each layer's output");
  command.add_option("--feed-forward", config.feed_forward,
                     "The feed-forward blocks' hidden width");
  command.add_option("--heads", config.heads, "Of attention; they must divide the width");
  command.add_option("--encoder-layers", config.encoder_layers);
  command.add_option("--decoder-layers", config.decoder_layers);
  add_choice(command, "--norm", config.post_norm, {{"pre", false}, {"post", true}},
             "Before each block, or after each residual sum");
  command.add_option("--relative-positions", config.relative_positions,
                     "The furthest distance that self-attention tells apart; 0 for sinusoids");
  std::map<std::string, Activation> activations;
  for (const auto& [name, activation] : activation_names)
    activations.emplace(name_of(activation), activation);
  add_choice(command, "--activation", config.activation, activations, "Of the feed-forward blocks");
  command.add_option("--dropout", config.dropout, "On the embeddings and each block's output");
  command.add_option("--attention-dropout", config.attention_dropout, "On attention's weights");
  command.add_option("--activation-dropout", config.activation_dropout,
                     "On the feed-forward blocks' hidden values");
}

}  // namespace weft::cli
