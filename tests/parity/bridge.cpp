// Requests and replies are JSON, in which a tensor is {"dlpack": address}.
#include "bridge.h"

namespace bridge {
namespace {

Arguments arguments_in(const Json& list) {
  Arguments arguments;
  for (const Json& item : list) {
    if (item.is_object()) {
      const auto address = item.at("dlpack").get<std::uintptr_t>();
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      arguments.push_back({from_dlpack(reinterpret_cast<DLManagedTensor*>(address))});
    } else {
      arguments.push_back({{}, item});
    }
  }
  return arguments;
}

Json shared(const Tensors& tensors) {
  Json list = Json::array();
  for (const Tensor& x : tensors) {
    list.push_back(x.defined() ? Json{{"dlpack", reinterpret_cast<std::uintptr_t>(to_dlpack(x))}}
                               : Json());
  }
  return list;
}

/// With an `upstream` gradient for each result that has one, also the floating arguments'
/// gradients.
Json evaluate(const Function& function, const Json& request) {
  const Arguments arguments = arguments_in(request.at("arguments"));
  const Arguments upstream = arguments_in(request.value("upstream", Json::array()));
  const UseModes modes({.grad_enabled = !upstream.empty(), .training = true});
  Tensors leaves;
  for (const auto& [x, value] : arguments) {
    if (grad_enabled() && x.defined() && is_floating(x.dtype())) leaves.push_back(x.require_grad());
  }
  const Tensors results = function(arguments);
  for (std::size_t i = 0; i < upstream.size(); ++i) {
    if (upstream[i].tensor.defined()) backward(results.at(i), {upstream[i].tensor, true});
  }
  for (Tensor& leaf : leaves) leaf = leaf.grad();
  return {{"results", shared(results)}, {"gradients", shared(leaves)}};
}

Params params_for(const Json& request) {
  const ParamsOptions options{.dtype =
                                  request.at("dtype") == "torch.float64" ? DType::F64 : DType::F32};
  return request.contains("open") ? Params::open(request["open"].get<std::string>(), options)
                                  : Params(options);
}

/// Evaluates a layer, then saves its weights, or their gradients in the weights' layout.
Json run_layer(const Json& request) {
  const Params params = params_for(request);
  Json reply = evaluate(make_layer(params.root(), request.at("layer")), request);
  if (request.contains("upstream")) {
    const NoGrad no_grad;
    for (const auto& [name, parameter] : params.named()) copy_into(parameter, parameter.grad());
  }
  save(params, request.at("save").get<std::string>());
  return reply;
}

/// Takes a step on the squared error for each input and target, then saves the weights.
void train(const Json& request) {
  const Params params = params_for(request);
  const Function layer = make_layer(params.root(), request.at("layer"));
  Optimizer optimizer = make_optimizer(params, request.at("optimizer"));
  for (const Json& batch : request.at("batches")) {
    const Arguments pair = arguments_in(batch);
    backward(mean(pow(layer({pair.at(0)}).at(0) - pair.at(1).tensor, 2)));
    optimizer.step();
  }
  save(params, request.at("save").get<std::string>());
}

Json answer(const Json& request) {
  if (request.contains("op")) return evaluate(op_named(request["op"]), request);
  if (request.contains("model")) return evaluate(language_model(request["model"]), request);
  if (request.contains("tokenizer")) return tokenize(request);
  if (!request.contains("optimizer")) return run_layer(request);
  train(request);
  return Json::object();
}

}  // namespace
}  // namespace bridge

/// The reply lasts until the next call.
extern "C" const char* weft_answer(const char* request) {
  using bridge::Json;
  static std::string reply;
  try {
    reply = bridge::answer(Json::parse(request)).dump();
  } catch (const weft::Error& error) {
    reply = Json{{"error", error.what()}}.dump();
  }
  return reply.c_str();
}
