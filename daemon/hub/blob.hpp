#pragma once

#include <condition_variable>
#include <functional>
#include <shared_mutex>

#include "daemon/base/ids.hpp"
#include "daemon/hub/hub_error.hpp"
#include "daemon/hub/store.hpp"

namespace freshet::hub {

// One file that the store holds, or that is arriving in order. Thread-safe.
class Blob {
 public:
  struct Progress {
    std::uint64_t arrived = 0;  // The bytes before this stay as they are, unless the attempt changes.
    std::uint32_t attempt = 0;  // Rises when they have proved wrong.
    bool is_verified = false;
    bool is_settled = false;  // It is in the store, or never will be.
    std::optional<HubError> failure;
  };

  // Lets one source write, until another is given its turn.
  enum class Turn : std::uint64_t {};

  Blob(const Digest& key, File stored, std::shared_ptr<Store> store);
  Blob(const Digest& key, std::uint64_t size, std::shared_ptr<Store> store);  // Throws as Store::reserve.

  [[nodiscard]] const Digest& key() const { return key_; }
  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] const File& file() const { return incoming_ ? incoming_->file() : *stored_; }

  [[nodiscard]] Progress progress() const;
  // Returns early on a failure or a stop.
  Progress wait(const std::function<bool(const Progress&)>& is_enough, Instant deadline,
                const std::stop_token& stop) const;
  // Before bytes that are not verified go to a client, which may keep them and later ask only for the rest.
  // False if that attempt is over.
  [[nodiscard]] bool note_unverified_read(std::uint32_t attempt);
  // Before the last byte goes to a client. False if something else has written to the stored file.
  [[nodiscard]] bool note_finished_read() const;
  // By an earlier attempt, or one that never came to its check.
  [[nodiscard]] bool may_have_been_sent_wrong();

  // What has not arrived is zeros again.
  Turn give_turn();
  // Bytes that have arrived already are left alone. Throws Error past the end.
  void write(Turn turn, std::uint64_t offset, std::span<const ByteView> pieces);
  void advance(Turn turn, std::uint64_t end);

  // These are the outcomes of its check.
  void start_again();
  void commit();
  void fail(const HubError& error);

 private:
  void change(const std::function<void(Progress&)>& apply);

  Digest key_;
  std::uint64_t size_;
  std::shared_ptr<Store> store_;
  std::optional<File> stored_;
  std::unique_ptr<Store::Incoming> incoming_;

  std::mutex doubting_;
  bool owns_doubt_ = false;  // The store's mark is for this attempt alone.
  std::shared_mutex writing_;
  Turn turn_{};
  mutable std::mutex mutex_;
  mutable std::condition_variable_any changed_;
  Progress progress_;
};

}  // namespace freshet::hub
