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

Figures schedule(const Setup& setup, const PreparedGraphs& graphs, const Footprint& footprint) {
  const PassTimer timer(setup, graphs);
  if (setup.training) return schedule_training(setup, graphs, timer);
  switch (setup.model->modality) {
    case Modality::language:
      return schedule_language(setup, timer, footprint);
    case Modality::speech:
      return schedule_speech(setup, timer, footprint);
    case Modality::seq2seq:
      return schedule_seq2seq(setup, timer);
    default:
      return schedule_samples(setup, timer);
  }
}

}  // namespace

Setup Predictor::set_up(const Workload& workload, const Machine& machine, Remarks& remarks) const {
  Setup setup{.model = &model_, .machine = &machine, .constants = &constants_};
  choose_software(workload, setup, remarks);
  choose_sizes(workload, setup, remarks);
  return setup;
}

std::vector<Degrees> Predictor::splits(const Workload& workload, const Machine& machine, int devices) const {
  Remarks unused;
  return splits_of(set_up(workload, machine, unused), devices);
}

Estimate Predictor::estimate(const Workload& workload, const Machine& machine) {
  Remarks remarks;
  Setup setup = set_up(workload, machine, remarks);
  const Footprint footprint = fit_layout(workload, setup, cache_);
  remark_on_layout(workload, setup, footprint, remarks);
  const Bytes checkpoint = cache_.checkpoint_size(setup);

  Estimate estimate{.fits = footprint.fits(),
                    .engine = setup.engine->name,
                    .dtype = name_of(setup.precision),
                    .quant = format_name(model_, setup.quantisation),
                    .layout = setup.layout,
                    .memory = footprint.use,
                    .host = host_needs(setup, footprint, checkpoint),
                    .concurrent = footprint.concurrent,
                    .saturated = setup.saturated,
                    .supported = remarks.supported,
                    .assumptions = std::move(remarks.assumptions),
                    .warnings = std::move(remarks.warnings),
                    .makes_images = model_.modality == Modality::image};
  add_memory_metrics(footprint, estimate);
  if (!estimate.fits) return estimate;
  add_speed_metrics(setup, schedule(setup, cache_.get(setup), footprint), estimate);
  add_job_metric(workload, checkpoint / disk_speed, estimate);
  return estimate;
}

}  // namespace gpuplan
