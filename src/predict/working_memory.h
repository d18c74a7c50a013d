// The tensors that come and go while a model runs.
#pragma once

#include "predict/prepared.h"
#include "predict/stages.h"

namespace gpuplan {

/// At the peak of one inference pass through a phase.
Bytes pass_memory(const Setup& setup, const PreparedGraphs& graphs, std::size_t phase, const Sizes& sizes,
                  const Stage& stage);

/// At the peak of a language model's prefill and decoding.
Bytes language_memory(const Setup& setup, const PreparedGraphs& graphs, const Stage& stage);

/// At the peak of a forward and backward pass, with `in_flight` micro-batches waiting for theirs.
Bytes step_memory(const Setup& setup, const PreparedGraphs& graphs, const Stage& stage, double in_flight);

}  // namespace gpuplan
