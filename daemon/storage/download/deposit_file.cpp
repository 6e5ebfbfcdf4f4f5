#include "daemon/storage/download/deposit_file.hpp"

#include <cerrno>
#include <utility>

#include <fcntl.h>

#include "core/digest/sha256.hpp"
#include "daemon/base/text.hpp"

namespace freshet::storage {
namespace {

// A record is a checksum, a generation, a vector and a payload.
constexpr std::size_t kGenerationAt = sizeof(Digest);
constexpr std::size_t kVectorAt = kGenerationAt + sizeof(Generation);

Digest checksum_of(const Digest& content_id, ByteView record) {
  return sha256_of_parts({bytes_of("freshet deposit 1"), content_id, record.subspan(kGenerationAt)});
}

}  // namespace

class DepositFile::Kept final : public CheckedPayload {
 public:
  Kept(std::shared_ptr<DepositFile> file, Generation generation, std::uint64_t slot)
      : file_(std::move(file)), opened_(file_->file_), generation_(generation), slot_(slot) {
    file_->undecoded_.insert(generation);
  }
  Kept(const Kept&) = delete;
  Kept& operator=(const Kept&) = delete;
  ~Kept() override {
    const std::scoped_lock lock(file_->mutex_);
    if (!file_->undecoded_.contains(generation_)) file_->spent_.push_back(slot_);
  }

  [[nodiscard]] PayloadRef load() const override {
    const std::optional<Bytes> record = file_->read(*opened_, slot_);
    if (!record) {
      file_->is_damaged_ = true;
      throw Error(fmt::format("the data fetched for {} changed on disk; check the disk and fetch again",
                              file_->folder_->target().native()));
    }
    return copy_to_payload(ByteView(*record).last(file_->geometry_.coded_bytes()));
  }

 private:
  std::shared_ptr<DepositFile> file_;
  std::shared_ptr<const File> opened_;
  Generation generation_;
  std::uint64_t slot_;
};

std::size_t DepositFile::record_bytes() const {
  return kVectorAt + geometry_.generation_blocks * kCodedWordBytes + geometry_.coded_bytes();
}

void DepositFile::open() {
  const Path path = folder_->folder().path_of(PartFolder::kDepositsName);
  const int opened = openat(folder_->folder().descriptor(), PartFolder::kDepositsName,
                            O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (opened < 0) throw_file_error("create", path, errno);
  file_ = std::make_shared<File>(opened, path);
}

std::optional<Bytes> DepositFile::read(const File& file, std::uint64_t slot) const {
  Bytes record(record_bytes());
  const bool is_intact = file.read_at(slot * record.size(), record) == record.size() &&
                         load_le<Digest>(record.data()) == checksum_of(content_id_, record);
  return is_intact ? std::optional(std::move(record)) : std::nullopt;
}

std::vector<StoredPacket> DepositFile::recover() {
  std::vector<StoredPacket> packets;
  if (!folder_->has_deposits()) return packets;
  open();
  const std::uint64_t end = static_cast<std::uint64_t>(file_->status().st_size) / record_bytes();
  for (std::uint64_t slot = 0; slot < end; ++slot) {
    const std::optional<Bytes> record = read(*file_, slot);
    if (!record) continue;
    const auto generation = load_le<Generation>(&(*record)[kGenerationAt]);
    if (raw(generation) >= geometry_.generations()) continue;
    Coefficients vector(geometry_.blocks_in(generation));
    for (std::size_t i = 0; i < vector.size(); ++i) {
      vector[i] = Scalar::from_bytes(&(*record)[kVectorAt + i * kCodedWordBytes], kCodedWordBytes);
    }
    packets.push_back(
        {generation, std::move(vector), std::make_shared<Kept>(shared_from_this(), generation, slot)});
    slots_ = slot + 1;
  }
  return packets;
}

CheckedRef DepositFile::keep(Generation generation, const Coefficients& vector, ByteView payload) {
  Bytes record(record_bytes());
  store_le(&record[kGenerationAt], raw(generation));
  for (std::size_t i = 0; i < vector.size(); ++i) {
    vector[i].to_bytes(&record[kVectorAt + i * kCodedWordBytes], kCodedWordBytes);
  }
  std::ranges::copy(payload, record.end() - std::ssize(payload));
  std::ranges::copy(checksum_of(content_id_, record), record.begin());

  const std::scoped_lock lock(mutex_);
  if (!file_) open();
  if (free_.empty()) free_.push_back(slots_++);
  const std::uint64_t slot = free_.back();
  file_->write_at(slot * record.size(), record);
  free_.pop_back();
  is_dirty_ = true;
  return std::make_shared<Kept>(shared_from_this(), generation, slot);
}

void DepositFile::on_decoded(Generation generation) {
  const std::scoped_lock lock(mutex_);
  undecoded_.erase(generation);
}

std::vector<std::uint64_t> DepositFile::take_spent() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(spent_, {});
}

void DepositFile::reuse(std::span<const std::uint64_t> slots) {
  const std::scoped_lock lock(mutex_);
  free_.insert(free_.end(), slots.begin(), slots.end());
}

void DepositFile::close() {
  const std::scoped_lock lock(mutex_);
  is_dirty_ = false;
  file_.reset();
}

void DepositFile::sync() {
  if (sync_failure_) throw Error(sync_failure_->what());
  {
    const std::scoped_lock lock(mutex_);
    if (!std::exchange(is_dirty_, false)) return;
  }
  try {
    file_->sync_data();
    if (!std::exchange(is_name_synced_, true)) folder_->sync_names();
  } catch (const Error& error) {
    sync_failure_ = error;
    throw;
  }
}

}  // namespace freshet::storage
