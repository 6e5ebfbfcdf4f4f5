#pragma once

#include "daemon/storage/download/part_folder.hpp"
#include "daemon/storage/state/state_folder.hpp"

namespace freshet::storage {

// A partial download, as seen from outside the fetch that made it.
struct Leftover {
  Path target;
  PartFolder::Place place{};
  bool is_locked = false;  // A process is fetching to it.
  std::uint64_t disk_bytes = 0;
  std::time_t last_written = 0;
};

// Those that the state folder has a checkpoint of, and that are still on disk.
std::vector<Leftover> find_leftovers(const StateFolder& state);

}  // namespace freshet::storage
