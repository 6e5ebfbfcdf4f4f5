#pragma once

#include "daemon/base/file.hpp"
#include "daemon/manifest/block_set.hpp"
#include "daemon/manifest/link.hpp"
#include "daemon/manifest/manifest.hpp"

namespace freshet::storage {

// So that seeding a path again needs no hashing, and gives the same link.
struct SeedRecord {
  Digest fingerprint{};  // Of the source when it was hashed.
  manifest::Secret secret{};
  std::shared_ptr<manifest::Manifest> manifest;
};

struct Checkpoint {
  Digest content_id{};
  std::string partial_name;   // Within the target's part folder.
  manifest::BlockSet blocks;  // These are synced.
};

// One of a daemon's shares.
struct ShareRecord {
  std::uint64_t number = 0;
  Digest content_id{};  // Its manifest is kept. Zeros until it is known.
  Bytes body;
};

// What a node keeps between runs. Threads and processes may share one: each call is a transaction. A record
// that is damaged is reported and ignored, since it can be made again.
class StateFolder {
 public:
  explicit StateFolder(Path path);  // Creates it, for its owner alone.

  // This machine's own, in $XDG_STATE_HOME/freshet or ~/.local/state/freshet. It is created if need be.
  static Path default_path();

  [[nodiscard]] const Path& path() const { return path_; }
  // What must stay out of shares: this folder, or the one that holds it and those of other machines.
  [[nodiscard]] Path secrets_path() const;
  [[nodiscard]] Path identity_file() const { return path_ / "identity.pem"; }
  [[nodiscard]] Path database_file() const { return path_ / "state.db"; }

  [[nodiscard]] std::shared_ptr<manifest::Manifest> load_manifest(
      const Digest& content_id) const;  // Or null.
  void save_manifest(const manifest::Manifest& whole) const;

  [[nodiscard]] std::optional<SeedRecord> load_seed(const Path& source) const;
  void save_seed(const Path& source, const SeedRecord& record) const;
  // Until forget_seed. The manifest is whole.
  void keep_manifest_of(const Path& copy, const manifest::Manifest& manifest) const;
  // The source is to be hashed again, whatever its status says.
  void doubt_seed(const Path& source) const;
  void set_seed_secret(const Path& source, const manifest::Secret& secret) const;
  void forget_seed(const Path& source) const;

  [[nodiscard]] std::optional<Checkpoint> load_checkpoint(const Path& target) const;
  [[nodiscard]] std::vector<Path> checkpointed_targets() const;
  void save_checkpoint(const Path& target, const Checkpoint& checkpoint) const;
  void forget_checkpoint(const Path& target) const;

  [[nodiscard]] std::vector<ShareRecord> load_shares() const;
  // Returns its number. For 0, that is one which has never been used.
  std::uint64_t save_share(const ShareRecord& share) const;
  void forget_share(std::uint64_t number) const;

 private:
  Path path_;
};

}  // namespace freshet::storage
