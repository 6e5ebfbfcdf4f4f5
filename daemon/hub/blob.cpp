#include "daemon/hub/blob.hpp"

#include "daemon/base/log.hpp"

namespace freshet::hub {

Blob::Blob(const Digest& key, File stored, std::shared_ptr<Store> store)
    : key_(key),
      size_(stored.status().st_size),
      store_(std::move(store)),
      stored_(std::move(stored)),
      progress_{size_, 0, true, true} {}

Blob::Blob(const Digest& key, std::uint64_t size, std::shared_ptr<Store> store)
    : key_(key), size_(size), store_(std::move(store)), incoming_(store_->reserve(size)) {}

Blob::Progress Blob::progress() const {
  const std::scoped_lock lock(mutex_);
  return progress_;
}

Blob::Progress Blob::wait(const std::function<bool(const Progress&)>& is_enough, Instant deadline,
                          const std::stop_token& stop) const {
  std::unique_lock lock(mutex_);
  changed_.wait_until(lock, stop, deadline, [&] { return progress_.failure || is_enough(progress_); });
  return progress_;
}

void Blob::change(const std::function<void(Progress&)>& apply) {
  {
    const std::scoped_lock lock(mutex_);
    apply(progress_);
  }
  changed_.notify_all();
}

bool Blob::note_unverified_read(std::uint32_t attempt) {
  const std::scoped_lock lock(doubting_);
  const Progress now = progress();
  if (now.attempt != attempt) return false;
  if (now.is_verified || store_->has_mark(Store::Mark::kDoubted, key_)) return true;
  store_->set_mark(Store::Mark::kDoubted, key_, true);
  owns_doubt_ = true;
  return true;
}

bool Blob::note_finished_read() const {
  if (incoming_ || Store::is_untouched(*stored_)) return true;
  store_->set_mark(Store::Mark::kDoubted, key_, true);
  return false;
}

bool Blob::may_have_been_sent_wrong() {
  const std::scoped_lock lock(doubting_);
  return !owns_doubt_ && store_->has_mark(Store::Mark::kDoubted, key_);
}

Blob::Turn Blob::give_turn() {
  const std::scoped_lock lock(writing_);
  file().resize(progress().arrived);
  file().resize(size_);
  return turn_ = Turn{raw(turn_) + 1};
}

void Blob::write(Turn turn, std::uint64_t offset, std::span<const ByteView> pieces) {
  const std::shared_lock lock(writing_);
  if (turn != turn_) return;
  const std::uint64_t start = std::max(offset, progress().arrived);
  std::vector<ByteView> fresh;
  for (const ByteView piece : pieces) {
    const std::uint64_t known = start - std::min(start, offset);
    if (known < piece.size()) fresh.push_back(piece.subspan(known));
    offset += piece.size();
  }
  if (offset > size_)
    throw HubError(http_status::kBadGateway, "a file is longer than its listing says; check --hub-origin");
  if (!fresh.empty()) file().write_at(start, fresh);
}

void Blob::advance(Turn turn, std::uint64_t end) {
  const std::shared_lock lock(writing_);
  if (turn == turn_)
    change([end](Progress& progress) { progress.arrived = std::max(progress.arrived, end); });
}

void Blob::start_again() {
  const std::scoped_lock lock(doubting_, writing_);
  owns_doubt_ = false;
  turn_ = Turn{raw(turn_) + 1};
  change([](Progress& progress) { progress = {0, progress.attempt + 1}; });
}

// Readers need not wait for the disk.
void Blob::commit() {
  {
    const std::scoped_lock lock(doubting_);
    if (owns_doubt_) store_->set_mark(Store::Mark::kDoubted, key_, false);
    change([](Progress& progress) { progress.is_verified = true; });
  }
  try {
    incoming_->commit(key_);
  } catch (const Error& error) {
    log::warn("a file from the hub is not kept: {}", error.what());
  }
  change([](Progress& progress) { progress.is_settled = true; });
}

void Blob::fail(const HubError& error) {
  change([&](Progress& progress) {
    if (!progress.is_verified) progress.failure.emplace(error);
  });
}

}  // namespace freshet::hub
