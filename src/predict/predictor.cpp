#include "predict/predictor.h"

#include "model/storage.h"
#include "predict/fit_layout.h"
#include "predict/metrics.h"
#include "predict/remarks.h"

namespace gpuplan {
namespace {

constexpr Bandwidth disk_speed = gigabytes_per_second(1);

Bytes round_up(Bytes size, Bytes step) { return step * std::ceil(size / step); }

// Rules of thumb: room to page the checkpoint in, a process per GPU, and loader workers in training.
HostNeeds host_needs(const Setup& setup, const Footprint& footprint, Bytes checkpoint) {
  const Machine& machine = *setup.machine;
  const int gpus = std::min(machine.count, machine.per_node);
  const Bytes software = gibibytes(setup.engine->ggml ? 5 : 30);
  // A training checkpoint holds the optimizer too, and the last one is kept until the next is whole.
  const bool full_training = setup.training && !setup.training->lora;
  const Bytes saved = full_training ? Bytes(2 * 12 * setup.model->parameters()) : Bytes();
  HostNeeds needs{
      .least_ram = gibibytes(2) + (gibibytes(setup.engine->ggml ? 0 : 2) + footprint.on_host) * gpus,
      .vcpus = 2 + gpus * (setup.training ? 6 : 2),
      .disk = round_up(software + checkpoint + saved, gibibytes(10))};
  needs.ram =
      round_up(gibibytes(4) + std::max(needs.least_ram, checkpoint + gibibytes(2) * gpus), gibibytes(8));
  if (machine.cards.front().shares_host_memory()) {
    needs.least_ram = footprint.use.needed();
    needs.ram =
        round_up(needs.least_ram * (machine.cards.front().memory / footprint.use.capacity), gibibytes(8));
  }
  if (machine.cards.front().kind == DeviceClass::cpu) needs.vcpus = 2 * machine.cards.front().sms.value_or(1);
  return needs;
}

// What a server's cache would hold, were there requests enough.
void add_capacity(const Plan& plan, Figures& figures) {
  const Setup& setup = plan.setup;
  if (!plan.footprint.cache_tokens || setup.rate) return;
  const double tokens = std::max(setup.prompt - setup.prefix + setup.output / 2, 1.0);
  const double held = setup.saturated ? plan.footprint.concurrent
                                      : std::clamp(std::floor(*plan.footprint.cache_tokens / tokens), 1.0,
                                                   setup.engine->max_sequences);
  figures[Metric::max_requests_per_s] = serving_capacity(setup, PassTimer(setup, *plan.graphs), held);
}

Bytes offloaded_expert_size(const Plan& plan) {
  Bytes size;
  for (const Weight& weight : plan.graphs->front().weights)
    size += weight.experts > 1 ? weight.size() / plan.setup.layout.pp : Bytes();
  return plan.setup.layout.offloaded_experts ? size : Bytes();
}

}  // namespace

Setup Predictor::set_up(const Workload& workload, const Machine& machine, Remarks& remarks) const {
  Setup setup{.model = &model_, .machine = &machine, .constants = &constants_};
  setup.layout.ep = workload.ep.value_or(1);
  choose_software(workload, setup, remarks);
  choose_sizes(workload, setup, remarks);
  return setup;
}

std::vector<Degrees> Predictor::splits(const Workload& workload, const Machine& machine, int devices) const {
  Remarks unused;
  return splits_of(set_up(workload, machine, unused), devices);
}

Plan Predictor::plan(const Workload& workload, const Machine& machine) {
  Plan plan;
  plan.setup = set_up(workload, machine, plan.remarks);
  plan.footprint = fit_layout(workload, plan.setup, cache_);
  plan.graphs = &cache_.get(plan.setup);
  plan.footprint.on_host += offloaded_expert_size(plan);
  remark_on_layout(workload, plan.setup, plan.footprint, plan.remarks);
  return plan;
}

Estimate Predictor::estimate(const Workload& workload, const Machine& machine) {
  Plan planned = plan(workload, machine);
  const Setup& setup = planned.setup;
  const Footprint& footprint = planned.footprint;
  Remarks& remarks = planned.remarks;
  const Bytes checkpoint = cache_.checkpoint_size(setup);

  Estimate estimate{.fits = footprint.fits(),
                    .engine = setup.engine->name,
                    .dtype = name_of(setup.precision),
                    .quant = format_name(model_, setup.quantisation),
                    .layout = setup.layout,
                    .memory = footprint.use,
                    .host = host_needs(setup, footprint, checkpoint),
                    .concurrent = footprint.concurrent,
                    .saturated = workload.saturated,
                    .supported = remarks.supported,
                    .assumptions = std::move(remarks.assumptions),
                    .warnings = std::move(remarks.warnings),
                    .makes_images = model_.modality == Modality::image,
                    .under_rate = setup.rate.has_value()};
  add_memory_metrics(setup, footprint, estimate);
  if (!estimate.fits) return estimate;
  Figures figures = time_plan(setup, *planned.graphs, footprint);
  add_capacity(planned, figures);
  add_speed_metrics(setup, figures, estimate);
  add_job_metric(workload, checkpoint / disk_speed, estimate);
  return estimate;
}

}  // namespace gpuplan
