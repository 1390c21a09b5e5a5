#include <weft/nn/language/tokenizer.h>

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

}  // namespace bridge
