#include <fmt/ranges.h>
#include <weft/core/check.h>
#include <weft/nn/layers/activation_names.h>
#include <weft/nn/translation/settings.h>

#include <algorithm>
#include <charconv>
#include <variant>

namespace weft {
namespace {

using Config = TransformerConfig;

/// Whether a model's file holds a setting. Those that it can hold are the shape.
enum class Stored : std::uint8_t { Always, OrDefault, Never };

template <class T>
struct Number {
  T Config::* member;
  T least, most;

  std::string allowed() const { return fmt::format("from {} to {}", least, most); }
  std::string text(const Config& config) const { return fmt::to_string(config.*member); }
  bool read(std::string_view text, Config& config) const {
    T& value = config.*member;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    return error == std::errc() && end == text.data() + text.size() && value >= least &&
           value <= most;
  }
};

struct Choice {
  bool Config::* member;
  const char *off, *on;

  std::string allowed() const { return fmt::format("{} or {}", off, on); }
  std::string text(const Config& config) const { return config.*member ? on : off; }
  bool read(std::string_view text, Config& config) const {
    config.*member = text == on;
    return text == on || text == off;
  }
};

struct Function {
  Activation Config::* member;

  static std::string allowed() { return "an activation, such as relu, gelu or silu"; }
  std::string text(const Config& config) const { return std::string(name_of(config.*member)); }
  bool read(std::string_view text, Config& config) const {
    const std::optional<Activation> found = activation_named(text);
    if (found) config.*member = *found;
    return found.has_value();
  }
};

using Count = Number<int64_t>;
using Chance = Number<double>;

struct Setting {
  const char* name;
  std::variant<Count, Chance, Choice, Function> value;
  Stored stored;

  std::string key() const {
    std::string key = std::string("weft.") + name;
    std::ranges::replace(key, '-', '_');
    return key;
  }
  std::string text(const Config& config) const {
    return std::visit([&](const auto& kind) { return kind.text(config); }, value);
  }
  /// An error calls it `what`.
  void read(std::string_view text, Config& config, std::string_view what) const {
    const auto read_as = [&](const auto& kind) {
      WEFT_CHECK(kind.read(text, config), "{} must be {}, not {}", what, kind.allowed(), text);
    };
    std::visit(read_as, value);
  }
};

// The counts' limits are far above real use: they only stop a damaged file, or a slip of the
// finger, from asking for everything.
constexpr Setting settings[] = {
    {"vocab-size", Count{&Config::vocab, 1, 1 << 30}, Stored::Never},
    {"width", Count{&Config::width, 1, 1 << 14}, Stored::Always},
    {"feed-forward", Count{&Config::feed_forward, 1, 1 << 17}, Stored::Always},
    {"heads", Count{&Config::heads, 1, 1 << 10}, Stored::Always},
    {"encoder-layers", Count{&Config::encoder_layers, 1, 1 << 10}, Stored::Always},
    {"decoder-layers", Count{&Config::decoder_layers, 1, 1 << 10}, Stored::Always},
    {"max-positions", Count{&Config::max_positions, 1, 1 << 16}, Stored::Always},
    {"norm", Choice{&Config::post_norm, "pre", "post"}, Stored::OrDefault},
    {"relative-positions", Count{&Config::relative_positions, 0, 1 << 10}, Stored::OrDefault},
    {"activation", Function{&Config::activation}, Stored::OrDefault},
    {"scaled-embeddings", Choice{&Config::scaled_embeddings, "no", "yes"}, Stored::OrDefault},
    {"output-bias", Choice{&Config::output_bias, "no", "yes"}, Stored::OrDefault},
    {"dropout", Chance{&Config::dropout, 0, 0.99}, Stored::Never},
    {"attention-dropout", Chance{&Config::attention_dropout, 0, 0.99}, Stored::Never},
    {"activation-dropout", Chance{&Config::activation_dropout, 0, 0.99}, Stored::Never},
};

void check_heads(const Config& config, std::string_view prefix) {
  WEFT_CHECK(config.width % config.heads == 0, "{}width {} is not a multiple of heads {}", prefix,
             config.width, config.heads);
}

}  // namespace

std::map<std::string, std::string> settings_of(const Config& config) {
  std::map<std::string, std::string> texts;
  for (const Setting& setting : settings) texts[setting.name] = setting.text(config);
  return texts;
}

void check_settings(const Config& config) {
  Config reread;
  for (const Setting& setting : settings) setting.read(setting.text(config), reread, setting.name);
  check_heads(config, "");
}

std::string shape_differences(const Config& found, const Config& wanted) {
  std::vector<std::string> differences;
  for (const Setting& setting : settings) {
    if (setting.stored == Stored::Never || setting.text(found) == setting.text(wanted)) continue;
    differences.push_back(
        fmt::format("{} {}, not {}", setting.name, setting.text(found), setting.text(wanted)));
  }
  return fmt::to_string(fmt::join(differences, "; "));
}

Metadata shape_metadata(const Config& config) {
  Metadata metadata;
  for (const Setting& setting : settings) {
    if (setting.stored != Stored::Never) metadata[setting.key()] = setting.text(config);
  }
  return metadata;
}

Config stored_shape(const SafetensorsFile& file) {
  Config config;
  for (const Setting& setting : settings) {
    if (setting.stored == Stored::Never) continue;
    const std::string key = setting.key();
    const std::string what = fmt::format("{}: {}", file.name(), key);
    if (file.metadata().contains(key)) {
      setting.read(file.metadata().at(key), config, what);
    } else {
      WEFT_CHECK(setting.stored == Stored::OrDefault, "{} is missing", what);
    }
  }
  check_heads(config, file.name() + ": ");
  return config;
}

}  // namespace weft
