#pragma once

#include <cstdint>

#include "daemon/hub/repository.hpp"

namespace freshet::hub {

struct ListedEntry {
  // SHA-256 for an LFS file, and otherwise git's SHA-1. The hub hides it from those whom it would not serve.
  [[nodiscard]] const std::string& hash() const { return lfs_oid.empty() ? oid : lfs_oid; }

  std::string path;
  bool is_folder = false;
  std::uint64_t size = 0;
  std::string oid;
  std::string lfs_oid;
  std::uint64_t pointer_size = 0;

  friend bool operator==(const ListedEntry&, const ListedEntry&) = default;
};

// What the origin says of one commit. The parsers throw InvalidData.
struct Listing {
  // From the answer to `revision`, which was asked with a token or without. It has no entries yet.
  static Listing from_info(std::string json, bool had_token);
  void add_page(std::string_view json);  // Of the answer to `tree`.
  void sort_entries();                   // After the last.

  // As it is stored, and passed to peers.
  [[nodiscard]] std::string encode() const;
  static Listing decode(std::string_view json);

  [[nodiscard]] const ListedEntry* find(std::string_view path) const;  // Or null.
  // The answer to `tree`. It has nothing that would send a client to xet, past the mirror.
  [[nodiscard]] std::string tree_json(std::string_view folder, bool is_recursive) const;

  std::string commit;
  std::string info;
  bool is_restricted = false;  // Private or gated.
  std::vector<ListedEntry> entries;

  friend bool operator==(const Listing&, const Listing&) = default;
};

}  // namespace freshet::hub
