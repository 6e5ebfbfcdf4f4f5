#pragma once

#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "daemon/base/file.hpp"

namespace freshet::hub {

// Verified files and listings, by key, within a limit on their size. What was used least lately goes first.
// Thread-safe. Failures are Errors.
class Store : public std::enable_shared_from_this<Store> {
 public:
  // A file that is being written. Its room is given back unless it is committed.
  class Incoming {
   public:
    Incoming(std::shared_ptr<Store> store, File file, std::uint64_t size)
        : store_(std::move(store)), file_(std::move(file)), size_(size) {}
    Incoming(const Incoming&) = delete;
    Incoming& operator=(const Incoming&) = delete;
    ~Incoming();

    [[nodiscard]] const File& file() const { return file_; }
    void commit(const Digest& key);

   private:
    std::shared_ptr<Store> store_;
    File file_;
    std::uint64_t size_;
  };

  // One process at a time may have the folder.
  Store(const Path& folder, std::uint64_t limit_bytes);

  [[nodiscard]] bool has(const Digest& key) const;  // Quick.
  // Counts as a use. A file that something else has written to is dropped.
  [[nodiscard]] std::optional<File> open(const Digest& key);
  [[nodiscard]] static bool is_untouched(const File& stored);
  // Drops others to make room. Throws HubError if that is not enough.
  [[nodiscard]] std::unique_ptr<Incoming> reserve(std::uint64_t size);
  void put(const Digest& key, ByteView bytes);
  void erase(const Digest& key);
  // False if it is not here, or that folder is on another disk.
  [[nodiscard]] bool move_out(const Digest& key, const File& folder, const std::string& name);

  // Marks outlast a crash, and are never dropped to make room.
  enum class Mark {
    kDoubted,     // Some client may hold wrong bytes of this file.
    kRestricted,  // The origin last said that this repository is not public.
  };
  [[nodiscard]] bool has_mark(Mark mark, const Digest& key) const { return is_present(path_of(mark, key)); }
  void set_mark(Mark mark, const Digest& key, bool is_set) const;

  [[nodiscard]] std::uint64_t bytes() const;  // Quick.
  [[nodiscard]] std::uint64_t limit_bytes() const { return limit_bytes_; }

 private:
  using Items = std::list<std::pair<Digest, std::uint64_t>>;

  [[nodiscard]] Path path_of(const Digest& key) const { return folder_ / "files" / to_hex(key); }
  [[nodiscard]] Path path_of(Mark mark, const Digest& key) const {
    return folder_ / (mark == Mark::kDoubted ? "doubted" : "restricted") / to_hex(key);
  }
  void load();
  void forget(const Digest& key);  // These two with the lock held.
  void remember(const Digest& key, std::uint64_t size);

  Path folder_;
  std::uint64_t limit_bytes_;
  File lock_;
  mutable std::mutex mutex_;
  Items by_use_;  // The least recent first.
  std::map<Digest, Items::iterator> places_;
  std::uint64_t stored_bytes_ = 0;
  std::uint64_t incoming_bytes_ = 0;
};

}  // namespace freshet::hub
