#pragma once

#include "daemon/base/file.hpp"

namespace freshet::storage {

// What tells a machine from others that share its home folder. No one fact does: clones have one machine ID,
// containers have none, and names change. An empty text stands for a fact that is unknown.
struct MachineFacts {
  std::string machine_id;  // A digest of /etc/machine-id.
  std::string host_name;
  std::string boot_id;
  std::string mac_addresses;    // The permanent ones of built-in network cards, sorted, with spaces between.
  bool has_local_disk = false;  // The state is on a disk that no other kernel can mount at the same time.

  static MachineFacts of_this_machine(const Path& state_folder);

  // One line of JSON.
  [[nodiscard]] std::string format() const;
  static std::optional<MachineFacts> parse(std::string_view text);

  [[nodiscard]] bool is_same_machine(const MachineFacts& other) const;
  friend bool operator==(const MachineFacts&, const MachineFacts&) = default;
};

}  // namespace freshet::storage
