#include "model/families/families.h"

#include "model/quant_config.h"

namespace gpuplan {
namespace {

struct Family {
  std::string_view model_type;
  std::string_view name;
  Model (*importer)(const Config&);
};

constexpr Family families[] = {
    {"llama", "llama", import_llama},
    {"mistral", "mistral", import_mistral},
    {"qwen2", "qwen2", import_qwen2},
    {"qwen3", "qwen3", import_qwen3},
    {"falcon", "falcon", import_falcon},
    {"RefinedWeb", "falcon", import_falcon},
    {"RefinedWebModel", "falcon", import_falcon},
    {"mpt", "mpt", import_mpt},
    {"whisper", "whisper", import_whisper},
};

// Another head, or none, changes the count; sizing it as a text generator would be a silent guess.
void require_generator(const Config& config) {
  for (const std::string& name : config.texts("architectures")) {
    const bool other_head = name.ends_with("Classification") || name.ends_with("QuestionAnswering") ||
                            name.ends_with("RewardModel");
    if (other_head) {
      config.fail(quote(name) + " is not a generating model, and this version sizes only those",
                  "give the model that it was fine-tuned from, for an upper bound");
    }
  }
}

}  // namespace

Model import_model(const Config& config) {
  const std::string type = config.text({"model_type"});
  std::vector<std::string> known;
  for (const Family& family : families) {
    if (family.model_type == type) {
      require_generator(config);
      Model model = family.importer(config);
      model.family = family.name;
      model.saved_as_fp16 = config.text({"dtype", "torch_dtype"}) == "float16";
      model.quantisation = read_quantisation(config);
      return model;
    }
    if (!contains(known, family.name)) known.emplace_back(family.name);
  }
  if (config.has("_class_name") || type == "clip_text_model") {
    config.fail("this is one component of a pipeline", "give the folder that holds model_index.json");
  }
  config.fail(type.empty() ? "there is no model_type" : "model_type " + quote(type) + " is not supported",
              "use a config of type " + either(known) + ", or a Stable Diffusion folder");
}

}  // namespace gpuplan
