#include "daemon/storage/scan/fingerprint.hpp"

#include <map>
#include <thread>

#include <fcntl.h>

#include "core/digest/sha256.hpp"
#include "daemon/storage/block_device.hpp"
#include "daemon/storage/download/writer_watch.hpp"
#include "daemon/storage/file_system.hpp"

namespace freshet::storage {
namespace {

using namespace std::chrono_literals;

// Two changes within one tick of the kernel's clock, which is at most 10 ms, may get the same time.
constexpr ChangeTime kClockTick = 20ms;

constexpr Stamp kFolderStamp = 1;

template <class... Numbers>
Digest digest_of_numbers(ByteView text, Numbers... numbers) {
  std::array<std::uint8_t, sizeof...(numbers) * sizeof(std::uint64_t)> bytes{};
  std::size_t at = 0;
  ((store_le(&bytes[sizeof(std::uint64_t) * at++], static_cast<std::uint64_t>(numbers))), ...);
  return sha256_of_parts({bytes, text});
}

// A mapped page that is dirty takes further writes unseen. Once it is written back, the next one is timed.
bool write_back(const File& file) {
  return sync_file_range(file.descriptor(), 0, 0,
                         SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER) ==
         0;
}

}  // namespace

Stamp stamp_of(const struct stat& status) {
  if (S_ISDIR(status.st_mode)) return kFolderStamp;
  // The change time is there because, unlike the modification time, it cannot be set back.
  const Digest digest =
      S_ISBLK(status.st_mode)
          ? digest_of_numbers(bytes_of(device_change_counters(status.st_rdev)), status.st_ino)
          : digest_of_numbers({}, status.st_mode, status.st_ino, status.st_size, status.st_mtim.tv_sec,
                              status.st_mtim.tv_nsec, change_time(status).count());
  return load_le<Stamp>(digest.data()) | 2;
}

Stamp stamp_but_for_links(std::optional<struct stat> status) {
  if (!status) return 0;
  status->st_ctim = {};
  return stamp_of(*status);
}

// The sum is an exclusive or.
void Fingerprint::remove_folder(const manifest::Entry& entry) { add(entry, kFolderStamp); }

void Fingerprint::add(const manifest::Entry& entry, Stamp stamp) {
  std::ranges::transform(digest, digest_of_numbers(bytes_of(entry.path), entry.mode, stamp), digest.begin(),
                         std::bit_xor<std::uint8_t>{});
}

void Fingerprint::add(const manifest::Entry& entry, const struct stat& status) {
  add(entry, stamp_of(status));
  if (!S_ISDIR(status.st_mode)) last_change = std::max(last_change, change_time(status));
}

Fingerprint fingerprint(const Tree& tree) {
  Fingerprint sum;
  for (std::size_t i = 0; i < tree.table().size(); ++i) {
    if (const std::optional<struct stat> status = tree.status(i)) sum.add(tree.table()[i], *status);
  }
  return sum;
}

bool make_changes_visible(const Tree& tree, ChangeTime last_change) {
  std::map<dev_t, FileSystemTraits> disks;
  for (std::size_t i = 0; i < tree.table().size(); ++i) {
    if (manifest::resolve_hard_link(tree.table(), tree.table()[i]).size == 0) continue;
    const std::shared_ptr<const File> file = tree.open(i);
    if (!file) return false;
    const auto [disk, is_new] = disks.try_emplace(file->status().st_dev);
    if (is_new) disk->second = traits_of(*file);
    if (!disk->second.times_mapped_writes || !(has_writer(*file) == false || write_back(*file))) return false;
  }
  const ChangeTime age = std::chrono::system_clock::now().time_since_epoch() - last_change;
  // Some disks keep whole seconds only.
  if (last_change % 1s == 0s) return age > 1s + kClockTick;
  std::this_thread::sleep_for(kClockTick - std::clamp<ChangeTime>(age, 0s, kClockTick));
  return true;
}

}  // namespace freshet::storage
