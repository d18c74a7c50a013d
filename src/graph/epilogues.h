#pragma once

#include "graph/graph.h"

namespace gpuplan {

/// For inference: a batch norm folds into the weights before it, and an activation or a sum runs in the
/// kernel of the product that it follows.
Graph fuse_epilogues(Graph graph);

}  // namespace gpuplan
