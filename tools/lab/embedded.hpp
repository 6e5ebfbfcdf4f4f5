// Files that the build puts into the program.
#pragma once

#include "daemon/web/page_files.hpp"

namespace freshet::lab {

std::span<const web::PageFile> profile_files();    // Of config/profiles.
std::span<const web::PageFile> workbench_files();  // Of tools/lab/serve/page.

}  // namespace freshet::lab
