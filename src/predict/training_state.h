#pragma once

#include "predict/prepared.h"
#include "predict/stages.h"

namespace gpuplan {

/// What training keeps per weight on one stage, before ZeRO shards it.
struct TrainingState {
  Bytes weights;
  Bytes gradients;
  Bytes optimizer;
  Bytes working_weights;  ///< All weights in the type that is computed with, and that ZeRO-3 gathers.
  Bytes cast_weights;     ///< The 16-bit copies that autocast makes of FP32 weights.
  Bytes largest_unit;     ///< The most that ZeRO-3 has gathered at once.
  Bytes sent_gradients;   ///< In the type that is reduced.
};

TrainingState training_state(const Setup& setup, const PreparedGraphs& graphs, const Stage& stage);

/// Whether what a bitsandbytes model leaves unquantised is cast to FP32, and the residual stream with it.
/// peft does that to prepare it for training, unless it is sharded.
bool upcasts_unquantised(const Setup& setup);

/// The share that one replica keeps of what ZeRO shards from `from_stage` on.
inline double zero_share(const Layout& layout, int from_stage) {
  return layout.zero >= from_stage ? 1.0 / layout.replicas : 1;
}

/// Passes per optimizer step on each replica.
double micro_batches(const Setup& setup);

}  // namespace gpuplan
