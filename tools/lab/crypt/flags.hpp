#pragma once

#include "tools/lab/study/flags.hpp"

namespace freshet::lab {

inline void add_crypt(CLI::App& /*app*/) {}

}  // namespace freshet::lab
