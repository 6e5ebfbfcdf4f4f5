#include "daemon/control/on_disk.hpp"

#include "daemon/storage/download/part_folder.hpp"
#include "daemon/storage/file_system.hpp"
#include "daemon/storage/scan/fingerprint.hpp"
#include "daemon/storage/scan/walk.hpp"

namespace freshet::control {

proto::StoredShare::Mount mount_record(const Path& path) {
  const storage::Mount mount = storage::mount_of(path);
  proto::StoredShare::Mount record;
  record.set_point(mount.point);
  record.set_source(mount.source);
  record.set_root_id(mount.root_id);
  return record;
}

bool lacks_its_disk(const proto::StoredShare& record, const storage::StateFolder& state) {
  if (record.has_mount() &&
      storage::is_mounted({record.mount().point(), record.mount().source(), record.mount().root_id()}))
    return false;
  // People move data to another disk, so what is there counts too.
  const bool is_being_fetched = !record.has_publishing() && record.fingerprint().empty();
  if (is_being_fetched ? storage::PartFolder::find(record.path()).has_value()
                       : !storage::is_vacant(record.path()))
    return false;
  // With no mount on record, only progress that has vanished tells of one.
  return record.has_mount() ||
         (is_being_fetched && storage::is_vacant(record.path()) && state.load_checkpoint(record.path()));
}

Digest fingerprint_at(const Path& path, const manifest::Manifest& manifest, storage::Follow follow) {
  try {
    return storage::fingerprint(storage::Tree(storage::open_source(path), manifest.file_table(), follow))
        .digest;
  } catch (const Error&) {
    return {};
  }
}

std::optional<std::pair<Digest, Digest>> fingerprints_around(const Path& path,
                                                             const manifest::Manifest& manifest,
                                                             const std::function<void()>& work) {
  const storage::Tree tree(storage::open_root(path), manifest.file_table());
  const auto look = [&tree] {
    std::array<storage::Fingerprint, 2> sums;  // With change times, and without.
    for (std::size_t i = 0; i < tree.table().size(); ++i) {
      const std::optional<struct stat> status = tree.status(i);
      if (status) sums[0].add(tree.table()[i], *status);
      sums[1].add(tree.table()[i], storage::stamp_but_for_links(status));
    }
    return sums;
  };
  const auto before = look();
  work();
  const auto after = look();
  if (before[1].digest != after[1].digest) return std::nullopt;
  return {{before[0].digest, after[0].digest}};
}

}  // namespace freshet::control
