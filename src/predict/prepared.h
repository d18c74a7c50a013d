// The graphs that one rank of an engine really runs, kept so that a search builds each once.
#pragma once

#include <map>

#include "graph/work.h"
#include "predict/setup.h"

namespace gpuplan {

/// One entry for each of the model's phases. In training, the phases that are trained have their backward
/// pass.
using PreparedGraphs = std::vector<Graph>;

/// For one model. Not safe to share between threads.
class GraphCache {
 public:
  const PreparedGraphs& get(const Setup& setup);
  /// The weights as they are downloaded: at 16 bits, or quantised.
  Bytes checkpoint_size(const Setup& setup);

  struct Recipe {
    Quantisation quantisation;
    double weight_bytes = 2;
    bool fp16 = false;
    int tp = 1;
    int ep = 1;
    Kernels kernels = Kernels::plain;
    bool epilogues = false;
    bool stores_scores = false;
    bool training = false;
    bool sequence_parallel = false;
    Recompute recompute = Recompute::none;
    Loss loss = Loss::plain;
    std::optional<Lora> lora;

    friend auto operator<=>(const Recipe&, const Recipe&) = default;
  };

 private:
  std::map<Recipe, PreparedGraphs> graphs_;
  std::map<Quantisation, Bytes> checkpoints_;
};

/// Whether the phase runs in FP32 although the rest of the model does not.
bool is_upcast(const Setup& setup, const Phase& phase);

/// The phase's prepared graph, with the set-up's element sizes.
BoundGraph bind_phase(const Setup& setup, const PreparedGraphs& graphs, std::size_t phase,
                      const Sizes& sizes);

}  // namespace gpuplan
