// tests/parity/ compares the Transformer's options with PyTorch. Here is what needs no peer.
#include "support/copy_task.h"

namespace {

constexpr TransformerConfig every_option{.vocab = 12,
                                         .width = 16,
                                         .feed_forward = 24,
                                         .heads = 2,
                                         .encoder_layers = 1,
                                         .decoder_layers = 3,
                                         .post_norm = true,
                                         .relative_positions = 2,
                                         .activation = Activation::Silu,
                                         .scaled_embeddings = false,
                                         .output_bias = true,
                                         .attention_dropout = 0.2,
                                         .activation_dropout = 0.3};

TranslationModel untrained(const TransformerConfig& config) {
  return TranslationModel::create(Vocabulary::train({"a dog", "a dog runs"}, 290), config);
}

/// Saves the model with other metadata. A null value leaves its key out.
void save_with(const TranslationModel& model, const TempFolder& folder,
               const std::map<std::string, const char*>& changes) {
  model.save(folder.path());
  const auto file = folder / TranslationModel::weights_file;
  Metadata metadata = SafetensorsFile(file).metadata();
  for (const auto& [key, value] : changes) {
    REQUIRE(metadata.erase(key) == 1);
    if (value != nullptr) metadata[key] = value;
  }
  save(model.params, file, metadata);
}

}  // namespace

TEST_SUITE_BEGIN("nn");

TEST_CASE("dropouts are off in inference, and the other options work in bf16") {
  const PairBatch batch = make_batch(copy_task(5));
  const auto outcome = [&](DType dtype) {
    const RandomScope random({.seed = 1});
    const Params params({.dtype = dtype});
    const Tensor loss = Transformer{params.root(), every_option}.loss(batch);
    backward(loss);
    Values values = params.named()
                        .at("encoder.layers.0.self_attention.relative.values")
                        .grad()
                        .to_vector<double>();
    values.push_back(loss.item<double>());
    return values;
  };
  check_close(outcome(DType::BF16), outcome(DType::F32), 1e-2);

  const Inference inference;
  CHECK(Transformer{Params().root(), every_option}.loss(batch).item<double>() ==
        Transformer{Params().root(), every_option.with({})}.loss(batch).item<double>());
}

TEST_CASE("a step with every option reads no values, as a captured one must not") {
  const Params params({.device = Device::meta()});
  backward(Transformer{params.root(), every_option}.loss(make_batch(copy_task(5), Device::meta())));
  for (const auto& [name, weight] : params.named()) CHECK(weight.grad().shape() == weight.shape());
}

TEST_CASE("a folder keeps the shape, and takes new dropouts") {
  const TempFolder folder;
  const TranslationModel model = untrained(every_option);
  model.save(folder.path());
  const TranslationModel opened = TranslationModel::open(folder.path(), {}, {0.5, 0.25, 0.125});
  const std::map<std::string, std::string> expected{
      {"vocab-size", std::to_string(model.vocabulary.size())},
      {"width", "16"},
      {"feed-forward", "24"},
      {"heads", "2"},
      {"encoder-layers", "1"},
      {"decoder-layers", "3"},
      {"max-positions", "1024"},
      {"norm", "post"},
      {"relative-positions", "2"},
      {"activation", "silu"},
      {"scaled-embeddings", "no"},
      {"output-bias", "yes"},
      {"dropout", "0.5"},
      {"attention-dropout", "0.25"},
      {"activation-dropout", "0.125"}};
  CHECK(settings_of(opened.transformer.config) == expected);
  CHECK(shape_differences(opened.transformer.config, every_option).empty());
  TransformerConfig other = every_option;
  other.width = 32;
  other.post_norm = false;
  CHECK(shape_differences(every_option, other) == "width 16, not 32; norm post, not pre");
}

TEST_CASE("a file that names none of the options has their defaults") {
  const TempFolder folder;
  save_with(untrained(small), folder,
            {{"weft.norm", nullptr},
             {"weft.relative_positions", nullptr},
             {"weft.activation", nullptr},
             {"weft.scaled_embeddings", nullptr},
             {"weft.output_bias", nullptr}});
  CHECK(shape_differences(TranslationModel::open(folder.path()).transformer.config, small).empty());
}

TEST_CASE("a run with the default activation has the settings of one that names none") {
  CHECK_FALSE(TranslationRecipe{}.settings().contains("activation"));
  CHECK(TranslationRecipe{.model = every_option}.settings().at("activation") == "silu");
}

TEST_CASE("bad settings are refused by name") {
  const TempFolder folder;
  const TranslationModel model = untrained(every_option);
  const auto refuses = [&](const char* key, const char* value, const char* reason) {
    save_with(model, folder, {{key, value}});
    check_error([&] { TranslationModel::open(folder.path()); }, {"model.safetensors", reason});
  };
  refuses("weft.norm", "mid", "weft.norm must be pre or post, not mid");
  refuses("weft.norm", "pre", "encoder.norm.weight");
  for (const char* value : {"-1", "1025", "2x", "2.5", "", "99999999999999999999"})
    refuses("weft.relative_positions", value, "weft.relative_positions must be from 0 to 1024");
  refuses("weft.activation", "mish", "weft.activation must be an activation");
  refuses("weft.heads", "0", "weft.heads must be from 1");
  refuses("weft.heads", "3", "width 16 is not a multiple of heads 3");
  refuses("weft.width", nullptr, "weft.width is missing");
  check_error([] { untrained({.attention_dropout = not_a_number}); }, {"attention-dropout", "nan"});
  check_error([] { untrained({.decoder_layers = 0}); }, {"decoder-layers", "not 0"});
}

TEST_CASE("an attention map has the chosen layer and heads, and names its subwords") {
  const TranslationModel model = untrained(every_option);
  const IdPair pair{model.vocabulary.encode("a dog"), model.vocabulary.encode("runs é\n")};
  const PairBatch batch = make_batch({&pair, 1});
  const Inference inference;
  const Tensor all = squeeze(model.transformer.source_attention(batch.source, batch.target), 1);
  const auto weights = [&](int64_t layer, int64_t head) {
    return select(select(all, 0, layer), 0, head);
  };

  const AttentionMap map = attention_map(model, " a dog ", {.target = "runs é\n"});
  CHECK(map.source == std::vector<std::string>{"▁a", "▁dog", "</s>"});
  CHECK(map.target == std::vector<std::string>{"▁runs", "▁", "<0xC3>", "<0xA9>", "<0x0A>", "</s>"});
  CHECK(map.weights.shape() == Shape{6, 3});
  check_close(map.weights, ((weights(1, 0) + weights(1, 1)) / 2).to_vector<double>());
  check_close(attention_map(model, "a dog", {"runs é\n", 2, 1}).weights,
              weights(2, 1).to_vector<double>());
}

TEST_CASE("a translation that was cut off has no end in its attention map") {
  TransformerConfig config = every_option;
  config.max_positions = 5;
  const TranslationModel model = untrained(config);
  REQUIRE(translate(model, {"a dog"})[0].unfinished);
  const AttentionMap map = attention_map(model, "a dog");
  CHECK(map.weights.shape() == Shape{5, 3});
  CHECK(map.target.back() != "</s>");
}

TEST_CASE("each part of a long line has its tags") {
  TransformerConfig config = every_option;
  config.max_positions = 13;
  const auto model = TranslationModel::create(
      Vocabulary::train({"a dog", "a dog runs"}, 290, Vocabulary::Unit::Sentence, {"<2de>"}),
      config);
  const std::string part = " a dog a dog a dog a dog a dog";
  const auto found = translate(model, {"<2de>" + part + part, "<2de>" + part});
  CHECK((found[0].in_parts && !found[1].in_parts));
  check_close({found[0].log_probability}, {2 * found[1].log_probability}, 1e-5);
}

TEST_SUITE_END();
