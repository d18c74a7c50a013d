#include "predict/queueing.h"

#include <algorithm>
#include <cmath>

namespace gpuplan {
namespace {

// A wait that happens with this `chance`, and is then exponential.
Seconds wait_quantile(Seconds mean, double chance, std::optional<double> quantile) {
  if (!quantile || chance <= 0) return mean;
  return mean / chance * std::max(std::log(chance / (1 - *quantile)), 0.0);
}

// Erlang's chance that every slot is taken.
double chance_of_waiting(double slots, double load) {
  double blocked = 1;
  for (int slot = 1; slot <= static_cast<int>(slots); ++slot)
    blocked = slots * load * blocked / (slot + slots * load * blocked);
  return blocked / (1 - load * (1 - blocked));
}

// Of the standard normal distribution, within 1% of a deviation.
double deviations_at(double quantile) {
  return 4.91 * (std::pow(quantile, 0.14) - std::pow(1 - quantile, 0.14));
}

}  // namespace

double BatchingServer::capacity() const { return slots / (prefill(slots) + step(slots) * steps).value(); }

Seconds queue_wait(Seconds service, double load, std::optional<double> quantile) {
  return wait_quantile(service * (load / (2 * (1 - load))), load, quantile);
}

Waits waits_at(const BatchingServer& server, double rate, std::optional<double> quantile) {
  // Prompts that arrive during one pass share the next, which makes each cheaper.
  double together = 1;
  Seconds prefill = server.prefill(1);
  for (int round = 0; round < 40 && rate * prefill.value() > together * 0.5 && together < server.slots;
       ++round) {
    together = std::min(together * 1.3, server.slots);
    prefill = server.prefill(together);
  }
  const double prefilling = std::min(rate * prefill.value() / together, 0.999);

  // Little's law: the requests that are decoding are the rate times how long each does. Bisection finds them.
  const auto per_token = [&](double others) {
    return server.step(std::min(others + 1, server.slots)) / (1 - prefilling);
  };
  double fewest = 0;
  double most = server.slots;
  for (int round = 0; round < 20; ++round) {
    const double others = (fewest + most) / 2;
    (rate * server.steps * per_token(others).value() > others ? fewest : most) = others;
  }

  const double load = std::min(rate / server.capacity(), 0.999);
  const double full =
      chance_of_waiting(server.slots, std::min((most + rate * prefill.value()) / server.slots, load));
  const Seconds for_slot = wait_quantile(Seconds(full * load / (2 * rate * (1 - load))), full, quantile);
  const Seconds running_step =
      server.step(std::max(most, 1.0)) * (-std::expm1(-most) * quantile.value_or(0.5));
  const Seconds for_prefills = queue_wait(prefill / together, prefilling, quantile);
  Waits waits{
      prefill + running_step + (quantile ? std::max(for_slot, for_prefills) : for_slot + for_prefills),
      per_token(most), most + 1};
  if (quantile && server.steps > 0) {
    // The arrivals during a request's life are Poisson. Each costs it a prefill, and joins its steps.
    const double more = deviations_at(*quantile) * std::sqrt(most);
    waits.per_token = std::max(
        per_token(std::max(most + more, 0.0)) + prefill * (more / together / server.steps / (1 - prefilling)),
        server.step(1));
  }
  return waits;
}

}  // namespace gpuplan
