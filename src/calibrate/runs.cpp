#include <memory>

#include "calibrate/observations.h"
#include "core/csv.h"
#include "core/files.h"
#include "model/load.h"
#include "plan/evaluate.h"
#include "predict/spellings.h"
#include "workload/flags.h"

namespace gpuplan {
namespace {

// A predictor keeps its graphs, and reads the constants anew for each estimate.
struct Subject {
  explicit Subject(Model loaded) : model(std::move(loaded)) {}
  Model model;
  Constants constants = fitted_constants();
  Predictor predictor{model, constants};
};

Workload workload_of(const CsvTable& table, const CsvTable::Row& row) {
  FlagValues values;
  for (const std::string& column : table.columns()) {
    if (!row.text(column).empty()) values[column] = row.text(column);
  }
  Workload workload;
  take_flags(workload_flags(), values, workload);
  return workload;
}

}  // namespace

std::vector<Observation> read_runs(const std::filesystem::path& file, const std::filesystem::path& models) {
  const CsvTable table(file.string(), read_text_file(file, mebibytes(64)));
  std::map<std::string, std::shared_ptr<Subject>> subjects;
  std::vector<Observation> observations;
  for (const auto& row : table.rows()) {
    const auto metric = find_named<Metric>(row.text("metric"));
    if (!metric) continue;
    try {
      const Workload workload = workload_of(table, row);
      std::shared_ptr<Subject>& subject = subjects[row.text("model") + " " + row.text("image-size")];
      if (!subject)
        subject = std::make_shared<Subject>(
            load_model((models / row.text("model")).string(), input_sizes(workload)));
      const auto predict = [=, machine = machine_for(workload)](const Constants& constants) {
        subject->constants = constants;
        return subject->predictor.estimate(workload, machine).value(*metric);
      };
      predict(fitted_constants());
      observations.push_back({row.text("source") + " " + row.text("family"), row.number("value"), predict});
    } catch (const Error&) {
      continue;  // A model or a set-up that is refused says nothing about the constants.
    }
  }
  return observations;
}

}  // namespace gpuplan
