#include "formats/impostors.h"

#include <fmt/core.h>

#include "core/text.h"
#include "gpuplan/error.h"

namespace gpuplan {

void refuse_impostors(const std::string& origin, std::string_view start, std::string_view wanted) {
  const std::string download = "download the raw file again";
  if (start.starts_with("\xEF\xBB\xBF")) start.remove_prefix(3);
  const std::string text = lower(trim(start).substr(0, 32));
  if (text.empty()) throw Error(origin + " is empty", download);
  if (text.starts_with("version https://git-lfs"))
    throw Error(origin + " is a Git LFS pointer", "run `git lfs pull`");
  for (const std::string_view tag : {"<!doctype", "<html", "<head", "<body", "<!--", "<?xml"}) {
    if (text.starts_with(tag)) throw Error(fmt::format("{} is a web page, not {}", origin, wanted), download);
  }
}

}  // namespace gpuplan
