#pragma once

#include <atomic>
#include <mutex>
#include <set>

#include "daemon/base/checked_payload.hpp"
#include "daemon/manifest/manifest.hpp"
#include "daemon/storage/download/part_folder.hpp"

namespace freshet::storage {

// The checked packets that a seed has left with this peer, so that it may go. They lie beside the partial
// download, and outlast a crash. Thread-safe.
class DepositFile : public std::enable_shared_from_this<DepositFile> {
 public:
  DepositFile(std::shared_ptr<PartFolder> folder, const manifest::Manifest& manifest)
      : folder_(std::move(folder)), content_id_(manifest.content_id()), geometry_(manifest.geometry()) {}

  // What an earlier fetch kept, less whatever is damaged or of other content. Call it first.
  std::vector<StoredPacket> recover();

  CheckedRef keep(Generation generation, const Coefficients& vector, ByteView payload);
  void sync();  // One at a time. Once it has failed, it always does.

  // After the commit, and not during a sync. A packet that is still to be sent keeps the file open.
  void close();

  // Whether a packet has failed to load since the last call.
  bool take_damage() { return is_damaged_.exchange(false); }

  // A packet is spent when its generation is stored and its last handle is gone. Its slot may be used again
  // once a checkpoint has been taken since.
  void on_decoded(Generation generation);
  std::vector<std::uint64_t> take_spent();
  void reuse(std::span<const std::uint64_t> slots);

 private:
  class Kept;

  [[nodiscard]] std::size_t record_bytes() const;
  // Empty if its checksum is wrong.
  [[nodiscard]] std::optional<Bytes> read(const File& file, std::uint64_t slot) const;
  void open();

  std::shared_ptr<PartFolder> folder_;
  Digest content_id_;
  manifest::Geometry geometry_;
  std::mutex mutex_;
  std::shared_ptr<File> file_;  // From the first packet on.
  std::uint64_t slots_ = 0;
  std::set<Generation> undecoded_;
  std::vector<std::uint64_t> spent_;
  std::vector<std::uint64_t> free_;
  std::optional<Error> sync_failure_;
  std::atomic<bool> is_damaged_ = false;
  bool is_dirty_ = false;
  bool is_name_synced_ = false;
};

}  // namespace freshet::storage
