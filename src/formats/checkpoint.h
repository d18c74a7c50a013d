// What the headers of a weights file say about its tensors.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "gpuplan/units.h"

namespace gpuplan {

struct StoredTensor {
  std::string name;
  std::vector<std::uint64_t> shape;  ///< Outermost first, as PyTorch has it.
  std::string_view type;             ///< Lower case, such as "bf16" or "q4_k". It refers to static text.
  double elements = 0;
  Bytes size;
};

struct Checkpoint {
  std::string format;  ///< Such as "safetensors" or "GGUF v3".
  std::string origin;  ///< The first file or the index, quoted.
  int files = 1;
  std::vector<StoredTensor> tensors;
};

}  // namespace gpuplan
