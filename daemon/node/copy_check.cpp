#include "daemon/node/copy_check.hpp"

#include "daemon/base/log.hpp"
#include "daemon/store/file_system.hpp"

namespace freshet::node {
namespace {

std::string in_words(const store::Difference& difference) {
  return concat(difference.path.empty() ? "it" : difference.path, " ", difference.phrase());
}

}  // namespace

CopyCheck check_copy(const store::Tree& tree, const share::Manifest& manifest, const Path& secrets,
                     const std::optional<Digest>& verified_as, const std::stop_token& stop) {
  using Kind = store::Difference::Kind;
  const auto [fingerprint, last_change] = store::fingerprint(tree);
  if (fingerprint == verified_as && fingerprint != Digest{}) return {"", {fingerprint, true}, last_change};

  // Permissions alone do not make it other content: a copy made by hand seldom has the same.
  const auto is_fault = [&](const store::Difference& difference) {
    return difference.kind != Kind::kPermissions && (difference.kind != Kind::kExtra || !verified_as);
  };
  std::vector<store::Difference> differences =
      store::compare(tree, manifest, secrets, stop, store::Depth::kStatus);
  bool is_reliable = false;
  if (std::ranges::none_of(differences, is_fault)) {
    is_reliable = store::make_changes_visible(tree, last_change);
    differences = store::compare(tree, manifest, secrets, stop);
  }
  if (const auto fault = std::ranges::find_if(differences, is_fault); fault != differences.end())
    return {in_words(*fault)};
  if (store::fingerprint(tree).digest != fingerprint) return {"it changed while it was being read"};
  store::sync_tree(tree);  // It may have been copied there only just now.
  if (!differences.empty()) {
    log::warn(tree.root().path().native(), " has the right content, but ", in_words(differences.front()),
              "; it is left as it is");
  }
  return {"", {fingerprint, is_reliable}, last_change, true};
}

}  // namespace freshet::node
