// The files of daemon/web/page, which the build embeds.
#pragma once

#include <span>
#include <string_view>

namespace freshet::web {

struct PageFile {
  std::string_view name;
  std::string_view text;
};

std::span<const PageFile> page_files();

}  // namespace freshet::web
