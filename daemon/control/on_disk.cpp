#include "daemon/control/on_disk.hpp"

#include "daemon/store/draft_folder.hpp"
#include "daemon/store/file_system.hpp"
#include "daemon/store/fingerprint.hpp"
#include "daemon/store/walk.hpp"

namespace freshet::control {

proto::StoredShare::Mount mount_record(const Path& path) {
  const store::Mount mount = store::mount_of(path);
  proto::StoredShare::Mount record;
  record.set_point(mount.point);
  record.set_source(mount.source);
  record.set_root_id(mount.root_id);
  return record;
}

bool lacks_its_disk(const proto::StoredShare& record, const store::StateFolder& state) {
  if (record.has_mount() &&
      store::is_mounted({record.mount().point(), record.mount().source(), record.mount().root_id()}))
    return false;
  // People move data to another disk, so what is there counts too.
  const bool is_being_fetched = !record.has_publishing() && record.fingerprint().empty();
  if (is_being_fetched ? store::DraftFolder::find(record.path()).has_value()
                       : !store::is_vacant(record.path()))
    return false;
  // With no mount on record, only progress that has vanished tells of one.
  return record.has_mount() ||
         (is_being_fetched && store::is_vacant(record.path()) && state.load_checkpoint(record.path()));
}

Digest fingerprint_at(const Path& path, const share::Manifest& manifest, store::Follow follow) {
  try {
    return store::fingerprint(store::Tree(store::open_root(path), manifest.file_table(), follow)).digest;
  } catch (const Error&) {
    return {};
  }
}

}  // namespace freshet::control
