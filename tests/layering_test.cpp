#include "core/files.h"
#include "core/text.h"
#include "support.h"

namespace gpuplan {
namespace {

TEST(Layering, AFolderIncludesOnlyThoseBeforeIt) {
  const auto order = split(
      "gpuplan core hardware workload formats hub graph onnx model predict market plan calibrate api cli",
      ' ');
  const auto rank = [&](const std::string& folder) { return std::find(order.begin(), order.end(), folder); };
  const std::filesystem::path source = project_root() / "src";
  for (const auto& file : std::filesystem::recursive_directory_iterator(source)) {
    if (!file.is_regular_file()) continue;
    const auto own = rank(*file.path().lexically_relative(source).begin());
    ASSERT_NE(own, order.end()) << file;
    for (const std::string& line : split(read_text_file(file, mebibytes(1)), '\n')) {
      if (!line.starts_with("#include \"")) continue;
      EXPECT_LE(rank(split(split(line, '"').at(1), '/').front()), own) << file << ": " << line;
    }
  }
}

}  // namespace
}  // namespace gpuplan
