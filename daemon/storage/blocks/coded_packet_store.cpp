#include "daemon/storage/blocks/coded_packet_store.hpp"

#include <mutex>

#include "core/digest/sha256.hpp"
#include "daemon/base/text.hpp"

namespace freshet::storage {

class CodedPacketStore::Room {
 public:
  Room(Backend& backend, std::size_t packet_bytes, std::size_t memory_bytes, Path folder)
      : backend_(backend),
        packet_bytes_(packet_bytes),
        most_in_memory_(memory_bytes / packet_bytes),
        folder_(std::move(folder)) {}

  void set_memory_bytes(std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    most_in_memory_ = bytes / packet_bytes_;
  }

  bool take_memory() {
    const std::scoped_lock lock(mutex_);
    if (in_memory_ >= most_in_memory_) return false;
    ++in_memory_;
    return true;
  }

  void free_memory() {
    const std::scoped_lock lock(mutex_);
    --in_memory_;
  }

  std::uint64_t write_slot(ByteView bytes) {
    require(bytes.size() == packet_bytes_, "the packets of a share are equally long");
    const std::uint64_t slot = take_slot();
    file_->write_at(slot * packet_bytes_, bytes);
    return slot;
  }

  // Checked again: mixing a packet that the disk has damaged would get this node banned.
  [[nodiscard]] PayloadRef read_slot(std::uint64_t slot, const Digest& digest) const {
    PayloadDraft partial = backend_.allocate(packet_bytes_);
    if (file_->read_at(slot * packet_bytes_, partial.bytes) != packet_bytes_ ||
        sha256(partial.bytes) != digest) {
      throw Error(fmt::format("scratch data in {} changed on disk; check the disk and fetch again",
                              folder_.native()));
    }
    return std::move(partial.payload);
  }

  void free_slot(std::uint64_t slot) {
    const std::scoped_lock lock(mutex_);
    free_slots_.push_back(slot);
  }

 private:
  std::uint64_t take_slot() {
    const std::scoped_lock lock(mutex_);
    if (!file_) file_.emplace(File::scratch(folder_));
    if (free_slots_.empty()) return slots_++;
    const std::uint64_t slot = free_slots_.back();
    free_slots_.pop_back();
    return slot;
  }

  Backend& backend_;
  std::size_t packet_bytes_;
  std::mutex mutex_;
  std::size_t most_in_memory_;
  std::size_t in_memory_ = 0;
  Path folder_;
  std::optional<File> file_;
  std::uint64_t slots_ = 0;
  std::vector<std::uint64_t> free_slots_;
};

class CodedPacketStore::InMemory final : public CheckedPayload {
 public:
  InMemory(std::shared_ptr<Room> room, PayloadRef payload)
      : room_(std::move(room)), payload_(std::move(payload)) {}
  InMemory(const InMemory&) = delete;
  InMemory& operator=(const InMemory&) = delete;
  ~InMemory() override { room_->free_memory(); }

  [[nodiscard]] PayloadRef load() const override { return payload_; }

 private:
  std::shared_ptr<Room> room_;
  PayloadRef payload_;
};

class CodedPacketStore::OnDisk final : public CheckedPayload {
 public:
  OnDisk(std::shared_ptr<Room> room, ByteView bytes)
      : room_(std::move(room)), digest_(sha256(bytes)), slot_(room_->write_slot(bytes)) {}
  OnDisk(const OnDisk&) = delete;
  OnDisk& operator=(const OnDisk&) = delete;
  ~OnDisk() override { room_->free_slot(slot_); }

  [[nodiscard]] PayloadRef load() const override { return room_->read_slot(slot_, digest_); }

 private:
  std::shared_ptr<Room> room_;
  Digest digest_;
  std::uint64_t slot_;
};

CodedPacketStore::CodedPacketStore(Backend& backend, std::size_t packet_bytes, std::size_t memory_bytes,
                                   Path scratch_folder)
    : room_(std::make_shared<Room>(backend, packet_bytes, memory_bytes, std::move(scratch_folder))) {}

void CodedPacketStore::set_memory_bytes(std::size_t bytes) { room_->set_memory_bytes(bytes); }

CheckedRef CodedPacketStore::keep(PayloadRef payload) {
  if (room_->take_memory()) return std::make_shared<InMemory>(room_, std::move(payload));
  return std::make_shared<OnDisk>(room_, payload->bytes());
}

}  // namespace freshet::storage
