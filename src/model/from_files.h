#pragma once

#include "core/byte_source.h"
#include "graph/input_sizes.h"
#include "model/model.h"

namespace gpuplan {

struct ModelFiles {
  FileSet& files;
  std::string file;     ///< The one that the user named, if any.
  std::string origin;   ///< Of the whole, quoted.
  bool remote = false;  ///< Each read costs a request.
};

Model model_from_files(const ModelFiles& place, const InputSizes& sizes);

}  // namespace gpuplan
