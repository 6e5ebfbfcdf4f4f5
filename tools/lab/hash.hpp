#pragma once

#include <string>
#include <vector>

#include "core/digest/parsha256.hpp"

namespace freshet::lab {

struct HashOptions {
  std::vector<std::string> files;  // None, or "-", is standard input.
  bool parsha = false;             // Otherwise SHA-256.
  ParshaParams params = kBlockDigestParams;
};

// Prints a line for each file, as sha256sum does.
void hash_files(const HashOptions& options);

}  // namespace freshet::lab
