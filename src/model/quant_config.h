#pragma once

#include "formats/config.h"
#include "model/model.h"

namespace gpuplan {

/// How the repository's weights are quantised, from `quantization_config`.
Quantisation read_quantisation(const Config& config);

}  // namespace gpuplan
