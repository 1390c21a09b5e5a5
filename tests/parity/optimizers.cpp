#include "bridge.h"

namespace bridge {
namespace {

/// What is not given keeps Weft's default, so that the defaults are compared too.
template <class T>
void read(const Json& given, const char* key, T& option) {
  option = given.value(key, option);
}

template <class Options>
Options options_from(const Json& given) {
  Options options;
  if (given.contains("lr")) options.lr = given["lr"].get<double>();
  read(given, "weight_decay", options.weight_decay);
  read(given, "clip", options.clip);
  read(given, "no_decay", options.no_decay);
  for (const Json& group : given.value("groups", Json::array()))
    options.groups.push_back({group.at(0), group.at(1), group.at(2).get<double>()});
  if constexpr (requires { options.momentum; }) {
    read(given, "momentum", options.momentum);
    read(given, "nesterov", options.nesterov);
  } else {
    read(given, "eps", options.epsilon);
    if (given.contains("betas")) {
      options.beta1 = given["betas"].at(0);
      options.beta2 = given["betas"].at(1);
    }
  }
  return options;
}

}  // namespace

Optimizer make_optimizer(const Params& params, const Json& description) {
  const std::string name = description.at("name");
  const Json& given = description.at("options");
  params.freeze(given.value("freeze", NamePatterns{}));
  if (name == "SGD") return SGD(params, options_from<SGDOptions>(given));
  if (name == "Adam") return Adam(params, options_from<AdamOptions>(given));
  if (name == "AdamW") return AdamW(params, options_from<AdamWOptions>(given));
  if (name != "Muon") throw Error("no optimiser is named " + name);
  auto options = options_from<MuonOptions>(given);
  read(given, "ns_steps", options.newton_schulz_steps);
  read(given, "adamw", options.adamw);
  options.match_adamw = given.value("adjust_lr_fn", "") == "match_rms_adamw";
  return Muon(params, options);
}

}  // namespace bridge
