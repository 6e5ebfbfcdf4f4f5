#pragma once

#include <cstdint>
#include <string>

namespace freshet::hub {

struct Options {
  std::string origin = "https://huggingface.co";  // Without a slash at its end.
  std::string fleet_key_file;                     // Empty: this node is on its own.
  std::string store;
  std::uint64_t store_bytes = 200'000'000'000;
};

}  // namespace freshet::hub
