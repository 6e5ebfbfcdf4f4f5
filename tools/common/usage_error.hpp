#pragma once

#include "core/util/error.hpp"

namespace freshet::tools {

// A wrong argument, variable or config file. Running the command again would not help, so it exits 2.
class UsageError : public Error {
 public:
  using Error::Error;
};

}  // namespace freshet::tools
