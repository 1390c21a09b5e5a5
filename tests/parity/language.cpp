#include "bridge.h"

namespace bridge {

Json tokenize(const Json& request) {
  const Tokenizer tokenizer = Tokenizer::open(request.at("tokenizer").get<std::string>());
  Json reply = {{"begin", tokenizer.begin_token()}, {"end", tokenizer.end_token()}};
  UnknownText unknown;
  for (const Json& text : request.value("encode", Json())) {
    Ids ids = tokenizer.encode(text.get<std::string>(), unknown);
    ids.insert(ids.begin(), tokenizer.prefix().begin(), tokenizer.prefix().end());
    reply["ids"].push_back(ids);
  }
  for (const Json& ids : request.value("decode", Json()))
    reply["texts"].push_back(tokenizer.decode(ids.get<Ids>()));
  reply["unknown"] = unknown.count;
  return reply;
}

Function language_model(const std::string& folder) {
  return [model = LanguageModel::open(folder)](const Arguments& parts) {
    const Inference inference;
    LanguageNetwork::State state;
    Tensors logits;
    for (const Argument& ids : parts) {
      const Tensor hidden = model.network(ids.tensor, parts.size() > 1 ? &state : nullptr);
      logits.push_back(model.network.output()(hidden));
    }
    return logits;
  };
}

}  // namespace bridge
