#pragma once

#include "daemon/base/ids.hpp"
#include "daemon/manifest/block_set.hpp"
#include "daemon/storage/scan/fingerprint.hpp"

namespace freshet::storage {

// From the end of one to the start of the next.
inline constexpr Duration kCheckpointInterval = std::chrono::seconds(2);

// Keeps a share's bytes safe, wherever they lie. Thread-safe. Failures are Errors that name the path. Calls
// that are marked quick never wait for the disk.
class Storage {
 public:
  virtual ~Storage() = default;

  // Quick. False for a network disk, on which any call may wait for minutes.
  [[nodiscard]] virtual bool is_local() const { return true; }

  // Makes what has been written so far outlast a crash.
  virtual void checkpoint() {}
  // Everything is written and verified: make it durable and put it in place.
  virtual void commit() {}
  // Quick. Of the content as it was committed, if it is on a disk.
  [[nodiscard]] virtual std::optional<Verified> verified() const { return std::nullopt; }

  // Quick. Some blocks were written by an earlier run, or lie in a file that somebody else has touched.
  [[nodiscard]] virtual bool needs_check() const { return false; }
  // Reads them, which takes a whole manifest. A commit does so too.
  virtual void check() {}
  // Quick. Something that was stored is lost. The call that found out has thrown, and others will.
  [[nodiscard]] virtual bool is_damaged() const { return false; }
  // Makes it fit for writing again, and returns the blocks that it still holds.
  virtual manifest::BlockSet repair() { return {}; }

  // Quick. The first few entries of the file table that were found changed after the commit.
  [[nodiscard]] virtual std::vector<std::uint32_t> changed_files() const { return {}; }
  // Quick. If not, the next has nothing to do.
  [[nodiscard]] virtual bool has_open_files() const { return false; }
  // After the commit. Gives back the space of files that were deleted, and throws if the whole share was.
  virtual void release_deleted_files() {}
};

// A share's bytes, end to end.
class Stream : public Storage {
 public:
  // Where scratch data of the share's size can go.
  [[nodiscard]] virtual Path scratch_folder() const = 0;

  // False when the bytes are no longer there.
  [[nodiscard]] virtual bool read(std::uint64_t offset, MutableBytes out) const = 0;
  // This block is no longer what was written or hashed. A stream that is unfinished throws.
  virtual void on_changed(std::uint64_t offset, std::size_t size) = 0;

  // Whole blocks, which have matched their digests.
  virtual void write(std::uint64_t offset, std::span<const ByteView> pieces) = 0;
};

}  // namespace freshet::storage
