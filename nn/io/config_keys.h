// The keys of a Hugging Face config.json. A model lists its own once, for a reader or a writer. No
// public header may include this.
#pragma once

#include <weft/nn/io/json.h>
#include <weft/nn/layers/activation_names.h>

namespace weft {

[[noreturn]] inline void refuse_key(const char* key, const Json& given) {
  fail("{} is {}, which is not supported", key, shown(given));
}

/// A key that is absent or null leaves its value as it was.
struct ConfigReader {
  const Json& json;

  template <class Value>
  void required(const char* key, Value& value) const {
    WEFT_CHECK(!member(json, key).is_null(), "it has no {}", key);
    optional(key, value);
  }

  template <class Value>
  void optional(const char* key, Value& value) const {
    if (const Json& given = member(json, key); !given.is_null()) read(key, given, value);
  }

  /// For a key whose absence means something other than the default of Weft's config.
  template <class Value>
  void optional(const char* key, Value& value, Value absent) const {
    optional(key, value = absent);
  }

  /// Weft supports no other value.
  void fixed(const char* key, const Json& supported) const {
    const Json& given = member(json, key);
    if (!given.is_null() && given != supported) refuse_key(key, given);
  }

  /// Weft has one setting for this key and for `first`.
  void repeated(const char* key, const char* first) const {
    WEFT_CHECK(member(json, key) == member(json, first),
               "{} is {} and {} is {}, but only equal ones are supported", first,
               shown(member(json, first)), key, shown(member(json, key)));
  }

  void architecture(const char* name) const {
    for (const Json& given : member(json, "architectures")) {
      WEFT_CHECK(given == name, "the architecture {} is not supported, only {}", shown(given),
                 name);
    }
  }

 private:
  static void read(const char* key, const Json& given, int64_t& size) {
    WEFT_CHECK(given.is_number_integer() && given.get<int64_t>() > 0,
               "{} must be a whole number above 0, not {}", key, shown(given));
    size = given;
  }
  static void read(const char* key, const Json& given, double& number) {
    WEFT_CHECK(given.is_number() && given > 0, "{} must be a number above 0, not {}", key,
               shown(given));
    number = given;
  }
  static void read(const char* key, const Json& given, bool& flag) {
    WEFT_CHECK(given.is_boolean(), "{} must be true or false, not {}", key, shown(given));
    flag = given;
  }
  static void read(const char* key, const Json& given, Activation& activation) {
    const auto found =
        given.is_string() ? activation_named(given.get<std::string>()) : std::nullopt;
    if (!found) refuse_key(key, given);
    activation = *found;
  }
};

struct ConfigWriter {
  Json& json;

  void required(const char* key, auto value) const { json[key] = value; }
  template <class Value>
  void optional(const char* key, Value value, Value /*absent*/ = {}) const {
    if constexpr (std::same_as<Value, Activation>) {
      json[key] = name_of(value);
    } else if (!std::same_as<Value, int64_t> || value != Value{}) {  // 0 stands for a default size
      json[key] = value;
    }
  }
  void fixed(const char* /*key*/, const Json& /*supported*/) const {}
  void repeated(const char* key, const char* first) const { json[key] = json.at(first); }
  void architecture(const char* name) const { json["architectures"] = Json::array({name}); }
};

}  // namespace weft
