#pragma once

#include "core/backend/backend.hpp"
#include "daemon/base/checked_payload.hpp"
#include "daemon/base/file.hpp"

namespace freshet::storage {

// Keeps the checked packets of unfinished generations: in memory up to a budget, and beyond it in a scratch
// file. A packet's room is freed with its last handle, which may outlive the store. Thread-safe.
class CodedPacketStore {
 public:
  CodedPacketStore(Backend& backend, std::size_t packet_bytes, std::size_t memory_bytes, Path scratch_folder);

  CheckedRef keep(PayloadRef payload);
  void set_memory_bytes(std::size_t bytes);  // For the packets that come later.

 private:
  class Room;
  class InMemory;
  class OnDisk;

  std::shared_ptr<Room> room_;
};

}  // namespace freshet::storage
