#include "tests/cli/disk_log.hpp"

#include <fcntl.h>

#include "daemon/base/text.hpp"
#include "tests/support/trees.hpp"

namespace freshet::test {
namespace {

namespace fs = std::filesystem;
using Kind = DiskCall::Kind;

std::vector<Path> with_all_below(const Path& root) {
  std::vector<Path> paths{root};
  if (fs::is_directory(root)) paths.insert(paths.end(), fs::recursive_directory_iterator(root), {});
  return paths;
}

void scramble(const Path& path, std::uint64_t offset, std::uint64_t size, Rng& rng) {
  const fs::perms mode = fs::status(path).permissions();
  fs::permissions(path, fs::perms::owner_write, fs::perm_options::add);
  const std::uint64_t end = std::min<std::uint64_t>(offset + size, fs::file_size(path));
  if (offset < end) File(path, O_WRONLY).write_at(offset, rng.bytes(end - offset));
  fs::permissions(path, mode);
}

}  // namespace

DiskLog::DiskLog(const Path& file) {
  const Bytes bytes = File(file, O_RDONLY).read_rest();
  for (std::size_t at = 0; at + sizeof(DiskCall) <= bytes.size(); at += sizeof(DiskCall))
    replay(calls_.emplace_back(load_le<DiskCall>(&bytes[at])));
}

void DiskLog::replay(const DiskCall& call) {
  if (call.kind == Kind::kClose && !call.was_failed) return;
  // A close that fails has lost the writes, as a sync that fails has.
  if (call.kind == Kind::kSyncFile || call.kind == Kind::kSyncDisk || call.kind == Kind::kClose)
    return replay_sync(call);
  if (call.was_failed || call.inode == 0) return;
  if (call.kind == Kind::kCreate || call.kind == Kind::kRemove) {  // Inode numbers are used again.
    pending_.erase(call.inode);
    dropped_.erase(call.inode);
    if (call.kind == Kind::kRemove) return;
  }
  Changes& changes = pending_[call.inode];
  changes.is_new |= call.kind == Kind::kCreate;
  changes.has_new_name |= call.kind == Kind::kRename;
  if (call.kind != Kind::kWrite) return;
  changes.writes.push_back({call.offset, call.size});
  std::erase_if(dropped_[call.inode], [&](const Range& range) {
    return call.offset <= range.offset && range.offset + range.size <= call.offset + call.size;
  });
}

void DiskLog::replay_sync(const DiskCall& call) {
  const auto is_covered = [&](const auto& entry) {
    return call.kind == Kind::kSyncDisk || entry.first == call.inode;
  };
  if (!call.was_failed) {
    std::erase_if(pending_, is_covered);
    return;
  }
  for (const auto& entry : pending_) {
    if (is_covered(entry)) std::ranges::copy(entry.second.writes, std::back_inserter(dropped_[entry.first]));
  }
}

std::string DiskLog::describe(std::uint64_t call) const {
  constexpr std::array kNames{"create", "write", "resize", "chmod", "rename to",
                              "remove", "sync",  "syncfs", "close"};
  if (call >= calls_.size()) return "past the last call";
  return fmt::format("call {}: {} {}", call, kNames.at(static_cast<std::size_t>(calls_[call].kind)),
                     printable(calls_[call].description.data()));
}

std::vector<Path> DiskLog::unsynced(const Path& target) const {
  std::vector<Path> paths = with_all_below(target);
  std::erase_if(paths, [&](const Path& path) {
    const auto dropped = dropped_.find(inode_of(path));
    return !pending_.contains(inode_of(path)) && (dropped == dropped_.end() || dropped->second.empty());
  });
  const auto parent = pending_.find(inode_of(target.parent_path()));
  if (parent != pending_.end() && parent->second.has_new_name) paths.push_back(target.parent_path());
  return paths;
}

std::size_t DiskLog::cut_power(const Path& root, Rng& rng) const {
  std::size_t harmed = 0;
  for (const Path& path : with_all_below(root)) {
    if (fs::is_directory(fs::symlink_status(path))) continue;
    const std::uint64_t inode = inode_of(path);
    Changes changes = pending_.contains(inode) ? pending_.at(inode) : Changes{};
    if (dropped_.contains(inode)) std::ranges::copy(dropped_.at(inode), std::back_inserter(changes.writes));
    for (const Range& range : changes.writes) scramble(path, range.offset, range.size, rng);
    std::error_code read_only_folder;
    const bool has_vanished = changes.is_new && rng.below(2) == 0 && fs::remove(path, read_only_folder);
    if (has_vanished || !changes.writes.empty()) ++harmed;
  }
  return harmed;
}

}  // namespace freshet::test
