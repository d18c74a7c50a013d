// The importers. They are the only code that knows a family's name or its config keys.
#pragma once

#include <functional>

#include "formats/config.h"
#include "model/model.h"

namespace gpuplan {

/// A transformers `config.json`.
Model import_model(const Config& config);

/// Gives the config of a pipeline's component, such as "unet".
using ComponentReader = std::function<Config(const std::string&)>;
/// A diffusers `model_index.json`.
Model import_pipeline(const Config& index, const ComponentReader& component);

Model import_llama(const Config& config);
Model import_mistral(const Config& config);
Model import_qwen2(const Config& config);
Model import_qwen3(const Config& config);
Model import_falcon(const Config& config);
Model import_mpt(const Config& config);
Model import_whisper(const Config& config);

}  // namespace gpuplan
