#include "daemon/storage/download/device_download.hpp"

#include <utility>

#include <fcntl.h>

#include "daemon/base/text.hpp"

namespace freshet::storage {

DeviceDownload::DeviceDownload(std::shared_ptr<ClaimedDevice> device, const manifest::Manifest& manifest,
                               StateFolder state, std::stop_token stop)
    : device_(std::move(device)),
      manifest_(manifest),
      geometry_(manifest.geometry()),
      state_(std::move(state)),
      stop_(std::move(stop)),
      watch_(device_->writer()) {
  const File& reader = device_->reader();
  require_image_fits(reader, manifest_);
  folder_ = std::make_shared<PartFolder>(state_.path() /
                                         ("device-" + real_path(reader.path()).filename().native()));
  drop_device_cache(reader);
  written_ = find_image_blocks(reader, manifest_, stop_);
  if (written_ == data_blocks(manifest_)) zeros_ = Zeros::kLikelyThere;
}

manifest::BlockSet DeviceDownload::written() const {
  const std::scoped_lock lock(bookkeeping_);
  return written_;
}

bool DeviceDownload::read(std::uint64_t offset, MutableBytes out) const {
  return is_committed_ ? served_->read(offset, out) : device_->reader().read_at(offset, out) == out.size();
}

void DeviceDownload::write(std::uint64_t offset, std::span<const ByteView> pieces) {
  const std::shared_lock beside_others(writing_);
  if (is_damaged_) throw_damaged();
  if (is_closed_) return;
  std::uint64_t end = offset;
  for (const ByteView piece : pieces) end += piece.size();
  const bool starts_writeback = note_write(offset, end);
  device_->writer().write_at(offset, pieces);
  // A hint; the sync reports errors.
  if (starts_writeback) sync_file_range(device_->writer().descriptor(), 0, 0, SYNC_FILE_RANGE_WRITE);
}

// Returns whether it is time to start writeback.
bool DeviceDownload::note_write(std::uint64_t offset, std::uint64_t end) {
  const std::scoped_lock lock(bookkeeping_);
  blank_page_if_unused(offset);
  blank_page_if_unused(end);
  bytes_since_writeback_ += end - offset;
  for (; offset < end; offset += geometry_.block_bytes())
    written_.insert(BlockIndex{offset / geometry_.block_bytes()});
  if (bytes_since_writeback_ < kWritebackBytes) return false;
  bytes_since_writeback_ = 0;
  return true;
}

// Blocks do not end on page boundaries, so each write would wait for the disk to read the old bytes around
// its ends. Where those are to be overwritten anyway, a whole page of zeros in the cache spares that.
void DeviceDownload::blank_page_if_unused(std::uint64_t edge) {
  const std::size_t page = device_->page_bytes();
  const std::uint64_t start = edge / page * page;
  if (start == edge || start + page > geometry_.stream_bytes) return;
  for (auto block = start / geometry_.block_bytes(); block * geometry_.block_bytes() < start + page;
       ++block) {
    if (written_.contains(BlockIndex{block})) return;
  }
  device_->writer().write_at(start, Bytes(page));
}

void DeviceDownload::stop_writes() {
  is_closed_ = true;
  const std::scoped_lock none_under_way(writing_);
}

// One that has failed is never tried again: the kernel would call the second try a success.
void DeviceDownload::sync() {
  if (sync_failure_) throw Error(sync_failure_->what());
  try {
    device_->writer().sync_data();
  } catch (const Error& error) {
    sync_failure_ = error;
    throw;
  }
}

void DeviceDownload::checkpoint() {
  const std::scoped_lock lock(syncing_);
  if (is_committed_) return;
  sync();
  if (is_folder_listed_ || !folder_->has_deposits()) return;
  // It vouches for no block. It only lets `partials` find the deposits, should they be abandoned.
  state_.save_checkpoint(folder_->target(),
                         {manifest_.content_id(), PartFolder::kDepositsName, manifest::BlockSet(geometry_)});
  is_folder_listed_ = true;
}

void DeviceDownload::check() {
  const std::scoped_lock lock(checking_);
  if (has_zeros_) return;
  write_zero_blocks(*device_, manifest_, zeros_, stop_);
  has_zeros_ = true;
}

void DeviceDownload::throw_damaged() {
  is_damaged_ = true;
  throw Error(fmt::format("the data fetched for {} changed on disk; check the disk and fetch again",
                          device_->reader().path().native()));
}

void DeviceDownload::on_changed(std::uint64_t offset, std::size_t size) {
  if (!is_committed_) throw_damaged();
  served_->on_changed(offset, size);
}

// While writes are stopped. Mends the zeros, forgets the blocks that are wrong, and is true if there are
// none.
bool DeviceDownload::read_back() {
  sync();
  drop_device_cache(device_->reader());
  write_zero_blocks(*device_, manifest_, Zeros::kLikelyThere, stop_);
  has_zeros_ = true;
  const manifest::BlockSet right = matching_blocks(device_->reader(), manifest_, written(), stop_);
  const std::scoped_lock lock(bookkeeping_);
  return std::exchange(written_, right) == right;
}

manifest::BlockSet DeviceDownload::repair() {
  const std::scoped_lock no_checks(checking_);
  const std::scoped_lock no_syncs(syncing_);
  if (!is_committed_) {
    stop_writes();
    std::ignore = read_back();
    is_closed_ = false;
  }
  is_damaged_ = false;
  return written();
}

void DeviceDownload::commit() {
  check();
  const std::scoped_lock no_checks(checking_);
  const std::scoped_lock no_syncs(syncing_);
  if (is_committed_) return;
  stop_writes();
  manifest::BlockSet missing = data_blocks(manifest_);
  missing.subtract(written());
  if (is_damaged_ || missing.count() > 0) throw_damaged();
  // The claim keeps out mounts and other fetches, but not a program such as dd.
  if ((watch_.saw_writer() || !watch_.is_active()) && !read_back()) throw_damaged();
  sync();
  served_ = std::make_unique<ServedTree>(
      std::make_shared<const Tree>(device_->reader().duplicate(), manifest_.file_table()), ChangeTime{});
  is_committed_ = true;
  device_->release();
  if (folder_->has_deposits()) state_.forget_checkpoint(folder_->target());
  folder_->remove_deposits();
  folder_->close();
}

std::optional<Verified> DeviceDownload::verified() const {
  return is_committed_ ? served_->verified() : std::nullopt;
}

std::vector<std::uint32_t> DeviceDownload::changed_files() const {
  return is_committed_ ? served_->changed_files() : std::vector<std::uint32_t>{};
}

bool DeviceDownload::has_open_files() const { return is_committed_ && served_->has_open_files(); }

void DeviceDownload::release_deleted_files() {
  if (is_committed_) served_->release_deleted_files();
}

}  // namespace freshet::storage
