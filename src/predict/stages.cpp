#include "predict/stages.h"

#include <cmath>

namespace gpuplan {

std::vector<Stage> stages_of(const Setup& setup) {
  const Machine& machine = *setup.machine;
  const int count = setup.layout.pp;
  if (count == 1) return {{&machine.card(0)}};

  const double layers = setup.model->main_graph().layers();
  Bytes all_memory;
  for (int i = 0; i < count; ++i) all_memory += machine.card(i).usable_memory();
  std::vector<Stage> stages;
  Bytes memory_so_far;
  double layers_so_far = 0;
  for (int i = 0; i < count; ++i) {
    memory_so_far += machine.card(i).usable_memory();
    const double boundary = std::round(layers * (memory_so_far / all_memory));
    stages.push_back({&machine.card(i), (boundary - layers_so_far) / layers, i == 0, i + 1 == count});
    layers_so_far = boundary;
  }
  return stages;
}

double offloaded_share(const Setup& setup) {
  const int offloaded = setup.layout.offloaded_layers;
  return offloaded == 0 ? 0 : 1.0 * offloaded / setup.model->main_graph().layers();
}

double resident_share(const Setup& setup, const Stage& stage, const Weight& weight) {
  if (setup.layout.offloaded_experts && weight.experts > 1) return 0;
  if (weight.place == Place::layers) return stage.layer_share * (1 - offloaded_share(setup));
  if (weight.role != Role::token_embedding) return stage.share_of(weight.place);
  const bool on_host = setup.engine->ggml && !stage.gpu->shares_host_memory();
  return (stage.first && !on_host) || (stage.last && weight.tied) ? 1 : 0;
}

}  // namespace gpuplan
