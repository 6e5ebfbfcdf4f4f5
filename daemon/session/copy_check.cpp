#include "daemon/session/copy_check.hpp"

#include "daemon/base/log.hpp"
#include "daemon/storage/block_device.hpp"
#include "daemon/storage/file_system.hpp"

namespace freshet::session {
namespace {

std::string in_words(const storage::Difference& difference) {
  return fmt::format("{} {}", difference.path.empty() ? "it" : difference.path, difference.phrase());
}

}  // namespace

CopyCheck check_copy(const storage::Tree& tree, const manifest::Manifest& manifest, const Path& secrets,
                     const std::optional<Digest>& verified_as, const std::stop_token& stop) {
  using Kind = storage::Difference::Kind;
  const auto [fingerprint, last_change] = storage::fingerprint(tree);
  if (fingerprint == verified_as && fingerprint != Digest{}) return {"", {fingerprint, true}, last_change};
  // A seed's device is shared whole, so one that has grown is other content.
  if (storage::is_block_device(tree.root()) && storage::device_size(tree.root()) != tree.table().front().size)
    return {in_words({"", Kind::kSize})};

  // Permissions alone do not make it other content: a copy made by hand seldom has the same.
  const auto is_fault = [&](const storage::Difference& difference) {
    return difference.kind != Kind::kPermissions && (difference.kind != Kind::kExtra || !verified_as);
  };
  std::vector<storage::Difference> differences =
      storage::compare(tree, manifest, secrets, stop, storage::Depth::kStatus);
  bool is_reliable = false;
  if (std::ranges::none_of(differences, is_fault)) {
    is_reliable = storage::make_changes_visible(tree, last_change);
    differences = storage::compare(tree, manifest, secrets, stop);
  }
  if (const auto fault = std::ranges::find_if(differences, is_fault); fault != differences.end())
    return {in_words(*fault)};
  if (storage::fingerprint(tree).digest != fingerprint) return {"it changed while it was being read"};
  storage::sync_tree(tree);  // It may have been copied there only just now.
  if (const auto mode = std::ranges::find(differences, Kind::kPermissions, &storage::Difference::kind);
      mode != differences.end()) {
    log::warn("{} has the right content, but {}; it is left as it is", tree.root().path().native(),
              in_words(*mode));
  }
  return {"", {fingerprint, is_reliable}, last_change, true};
}

}  // namespace freshet::session
