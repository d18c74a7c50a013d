#include "core/files.h"

#include <fstream>

#include "core/byte_source.h"
#include "core/text.h"
#include "gpuplan/error.h"

namespace gpuplan {

std::string read_text_file(const std::filesystem::path& path, Bytes limit) {
  return read_text(*open_file(path), limit);
}

void write_file_atomically(const std::filesystem::path& path, std::string_view text) {
  const std::filesystem::path draft = path.string() + ".tmp";
  std::ofstream file(draft, std::ios::binary);
  file << text;
  file.close();
  std::error_code problem;
  if (file) std::filesystem::rename(draft, path, problem);
  if (!file || problem) {
    std::filesystem::remove(draft, problem);
    throw Error("cannot write " + quote(path.string()), "check the folder's permissions and free space");
  }
}

}  // namespace gpuplan
