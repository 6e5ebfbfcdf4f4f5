// Holds a file or folder against a manifest.
#pragma once

#include <stop_token>

#include "daemon/manifest/manifest.hpp"
#include "daemon/storage/blocks/tree.hpp"
#include "daemon/storage/scan/source_scan.hpp"

namespace freshet::storage {

struct Difference {
  // Of several that apply to one path, the first is told.
  enum class Kind { kMissing, kExtra, kKind, kSize, kLinkTarget, kContent, kPermissions };

  std::string path;  // From the root.
  Kind kind;

  [[nodiscard]] const char* name() const;    // One word, for scripts.
  [[nodiscard]] const char* phrase() const;  // To follow the path in a sentence.

  friend bool operator==(const Difference&, const Difference&) = default;
};

enum class Depth { kStatus, kContent };

// By path. The tree has the table of the manifest, which is whole. Reads all content but holes. Throws Error
// when stopped.
std::vector<Difference> compare(const Tree& tree, const manifest::Manifest& manifest,
                                const Path& secrets = {}, const std::stop_token& stop = {},
                                Depth depth = Depth::kContent);

}  // namespace freshet::storage
