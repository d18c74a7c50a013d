#include "plan/search.h"

#include <bit>
#include <numeric>

#include "hardware/catalog.h"
#include "hardware/resolve.h"

namespace gpuplan {
namespace {

// More cards than the job needs count as a saving if they cut the cost of the work by this much.
constexpr double worthwhile_saving = 0.02;
// From here on, more cards always cost more, and one request gains nothing from them.
constexpr int full_node = 8;

std::vector<int> counts_to_try(const Gpu& gpu, const Question& question) {
  const Workload& w = question.workload;
  if (w.gpus) return {*w.gpus};
  const int unit = std::lcm(w.tp.value_or(1), w.ep.value_or(1)) * w.pp.value_or(1);
  const bool one_replica = (w.tp || w.pp) && !w.spreads_over_replicas();
  if (one_replica || gpu.shares_host_memory() || gpu.slice) return {unit};
  const int most = std::max(question.criteria.max_gpus.value_or(8), unit);
  std::vector<int> counts;
  for (int count = unit; count <= most; count += count < full_node && !w.training() ? unit : count)
    counts.push_back(count);
  if (most % unit == 0 && counts.back() != most) counts.push_back(most);
  return counts;
}

// `w` has its GPU and count.
std::vector<Workload> layouts_to_try(Predictor& predictor, Workload w, bool count_is_fixed) {
  const int count = *w.gpus;
  if (count == 1 || w.tp || w.pp) return {w};
  std::vector<Workload> layouts;
  if (w.training() && !(w.engine && find_engine(*w.engine, w.engine_year).sequence_parallel)) {
    if (w.zero) return {w};
    for (const int stage : {0, 1, 2, 3}) layouts.emplace_back(w).zero = stage;
    return layouts;
  }
  const Machine machine = machine_for(w);
  const bool replicas = w.spreads_over_replicas() || count_is_fixed || w.ep > machine.per_node;
  for (int devices = replicas ? 1 : count; devices <= count; ++devices) {
    if (count % devices != 0) continue;
    for (const Degrees degrees : predictor.splits(w, machine, devices)) {
      Workload& layout = layouts.emplace_back(w);
      if (degrees.tp > 1 || degrees.pp == 1) layout.tp = degrees.tp;
      if (degrees.pp > 1) layout.pp = degrees.pp;
    }
  }
  return layouts;
}

// Searches one card, for renting or for buying.
class CardSearch {
 public:
  CardSearch(Predictor& predictor, const Gpu& gpu, const Question& question, Findings& findings)
      : predictor_(predictor), gpu_(gpu), question_(question), findings_(findings) {}

  /// Empty if the card yields an option.
  std::optional<Objection> run(Depth depth) {
    if (auto objection = screen_card(gpu_, question_)) return objection;
    for (const int count : counts_to_try(gpu_, question_)) {
      if (depth == Depth::options_only && !may_be_affordable(gpu_, count, question_)) continue;
      if (auto option = best_with(count)) consider(std::move(*option));
      if (objection_ && objection_->obstacle == Obstacle::software && !refusal_) break;
      if (unpriced_ && kept_.empty()) break;  // More cards are no easier to get.
      if (count >= full_node && !kept_.empty() && !question_.workload.spreads_over_replicas()) break;
      if (count >= full_node && kept_.empty() && objection_ && objection_->obstacle == Obstacle::price) break;
    }
    if (refusal_ && !estimated_) findings_.refusals.push_back(*refusal_);
    if (kept_.empty() && unpriced_) findings_.unpriced.push_back(std::move(*unpriced_));
    findings_.options.insert(findings_.options.end(), kept_.begin(), kept_.end());
    if (!kept_.empty()) return std::nullopt;
    return objection_.value_or(Objection{Obstacle::software, "the model cannot be split over that many"});
  }

 private:
  // The obstacle of the set-up that came closest. Among prices, the first is the lowest.
  void object(Objection objection) {
    const bool first_stands =
        objection.obstacle == Obstacle::price || objection.obstacle == Obstacle::software;
    if (!objection_ || objection.obstacle > objection_->obstacle ||
        (objection.obstacle == objection_->obstacle && !first_stands)) {
      objection_ = std::move(objection);
    }
  }

  std::optional<Option> best_layout(const Workload& sized) {
    std::optional<Option> best;
    const auto rank = [&](const Option& option) {
      const auto objection = screen_estimate(option, question_.criteria);
      const bool too_large = objection && objection->obstacle == Obstacle::memory;
      return std::tuple(
          objection.has_value(), too_large,
          too_large ? option.estimate.memory.needed().value() : time_to_beat(option.estimate).value());
    };
    for (const Workload& layout : layouts_to_try(predictor_, sized, question_.workload.gpus.has_value())) {
      ++findings_.searched;
      Option option = evaluate(predictor_, layout);
      findings_.any_estimate = estimated_ = true;
      if (!best || rank(option) < rank(*best)) best = std::move(option);
    }
    return best;
  }

  std::optional<Option> best_with(int count) {
    Workload sized = question_.workload;
    sized.gpu = {gpu_.id};
    sized.gpus = count;
    // Over the whole catalog, a memory size is for the parts that are sold in several.
    if (sized.machine.gpu_memory && question_.workload.gpu.empty() && !gpu_.shares_host_memory())
      sized.machine.gpu_memory.reset();
    if (count > 1 && gpu_.fabric == Fabric::nvlink_bridge &&
        contains(question_.criteria.required, Requirement::nvlink)) {
      sized.machine.link = LinkKind::nvlink;
    }
    std::optional<Option> best;
    try {
      best = best_layout(sized);
    } catch (const Error& error) {
      if (!refusal_) refusal_ = error;
      object({Obstacle::software, error.what()});
    }
    if (!best) return std::nullopt;
    auto objection = screen_estimate(*best, question_.criteria);
    if (!objection) {
      best = priced(std::move(*best), sized, question_.market, predictor_.model());
      objection = screen_price(*best, gpu_, question_);
    }
    if (!objection) return best;
    if (objection->obstacle == Obstacle::no_price && !unpriced_) {
      unpriced_ = best;
      unpriced_->why = objection->reason;
    }
    object(std::move(*objection));
    return std::nullopt;
  }

  void consider(Option option) {
    // Odd numbers of spare cards would only crowd the list.
    const bool usual_count =
        std::has_single_bit(static_cast<unsigned>(option.gpus)) || option.gpus == question_.criteria.max_gpus;
    const bool is_quickest = !quickest_ || (usual_count && time_to_beat(option.estimate) * tie < *quickest_);
    if (is_quickest) quickest_ = time_to_beat(option.estimate);
    const auto saves_on = [&](const Option& fewer) {
      return *option.unit_cost < *fewer.unit_cost * (1 - worthwhile_saving);
    };
    const auto costs_less = [&](const Option& fewer) { return *option.cost < *fewer.cost; };
    if (!question_.workload.training() && !std::ranges::all_of(kept_, saves_on) &&
        !std::ranges::all_of(kept_, costs_less)) {
      if (is_quickest) findings_.larger.push_back(std::move(option));
      return;
    }
    std::erase_if(kept_, [&](const Option& fewer) {
      return *option.cost <= *fewer.cost && time_to_beat(option.estimate) <= time_to_beat(fewer.estimate);
    });
    kept_.push_back(std::move(option));
  }

  Predictor& predictor_;
  const Gpu& gpu_;
  const Question& question_;
  Findings& findings_;
  std::vector<Option> kept_;
  std::optional<Option> unpriced_;
  std::optional<Objection> objection_;
  std::optional<Error> refusal_;
  std::optional<Seconds> quickest_;
  bool estimated_ = false;
};

std::vector<Gpu> candidates(const Workload& workload) {
  if (workload.gpu.empty()) return catalog();
  std::vector<Gpu> named;
  for (const std::string& id : workload.gpu) {
    if (std::ranges::find(named, id, &Gpu::id) == named.end()) named.push_back(resolve_gpu(id).gpu);
  }
  return named;
}

}  // namespace

void sort_by_price(std::vector<Option>& options, const Market& market) {
  std::ranges::stable_sort(options, {}, [&](const Option& option) {
    return std::pair(market.where == Where::local ? option.purchase->price.value() : option.cost->value(),
                     time_to_beat(option.estimate).value());
  });
}

Findings search(Predictor& predictor, const Question& question, Depth depth) {
  std::vector<Question> ways{question};
  if (question.market.where == Where::both) {
    ways.front().market.where = Where::cloud;
    ways.emplace_back(question).market.where = Where::local;
  }
  Findings findings;
  std::vector<std::pair<std::string, Objection>> objections;
  for (const Gpu& gpu : candidates(question.workload)) {
    const std::size_t options_before = findings.options.size();
    const std::size_t unpriced_before = findings.unpriced.size();
    std::optional<Objection> closest;
    for (const Question& way : ways) {
      const auto objection = CardSearch(predictor, gpu, way, findings).run(depth);
      if (objection && (!closest || objection->obstacle > closest->obstacle)) closest = objection;
    }
    const bool qualifies = findings.options.size() > options_before;
    const bool lacks_price = !qualifies && closest->obstacle == Obstacle::no_price;
    findings.unpriced.resize(unpriced_before + (lacks_price ? 1 : 0));
    if (!qualifies) objections.emplace_back(gpu.id, *closest);
  }
  std::ranges::stable_sort(objections, {}, [](const auto& entry) {
    return std::pair(-static_cast<int>(entry.second.obstacle), entry.second.distance);
  });
  for (const auto& [id, objection] : objections)
    findings.rejected.push_back({id, name_of(objection.obstacle), objection.reason});
  sort_by_price(findings.options, question.market);
  std::ranges::stable_sort(findings.unpriced, {},
                           [](const Option& option) { return time_to_beat(option.estimate).value(); });
  return findings;
}

}  // namespace gpuplan
