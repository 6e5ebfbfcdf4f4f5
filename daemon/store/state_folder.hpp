#pragma once

#include "daemon/base/file.hpp"
#include "daemon/share/link.hpp"
#include "daemon/share/manifest.hpp"

namespace freshet::store {

struct SeedRecord {
  Bytes fingerprint;  // Of the source when it was hashed.
  share::Secret secret{};
  share::EncodedManifest manifest;
};

Bytes encode_seed_record(const SeedRecord& record);
SeedRecord decode_seed_record(ByteView bytes);  // Throws InvalidData, or Error for a newer version.

// What a node keeps between runs. Several processes may share one: each file is replaced whole.
class StateFolder {
 public:
  explicit StateFolder(Path path);  // Creates it, for its owner alone.

  // $XDG_STATE_HOME/freshet, or ~/.local/state/freshet.
  static Path default_path();

  [[nodiscard]] Path identity_file() const { return path_ / "identity.pem"; }

  // A damaged record is reported and ignored, since it can be made again.
  [[nodiscard]] std::optional<SeedRecord> load_seed(const Path& source) const;
  void save_seed(const Path& source, const SeedRecord& record) const;

 private:
  [[nodiscard]] Path seed_file(const Path& source) const;

  Path path_;
};

}  // namespace freshet::store
