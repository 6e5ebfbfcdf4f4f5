#include "daemon/node/copy_check.hpp"

#include "daemon/base/log.hpp"

namespace freshet::node {

CopyCheck check_copy(const store::Tree& tree, const share::Manifest& manifest, const Path& state_folder,
                     const std::optional<Digest>& verified_as, const std::stop_token& stop) {
  using Kind = store::Difference::Kind;
  if (verified_as) {
    const store::Survey survey = store::survey(tree.root(), state_folder);
    if (survey.fingerprint == *verified_as) return {survey.last_change};
  }
  const auto [differences, last_change] = store::compare(tree, manifest, state_folder, stop);
  const auto describe = [](const store::Difference& difference) {
    return concat(difference.path.empty() ? "it" : difference.path, " ", difference.phrase());
  };
  // Permissions alone do not make it other content: a copy made by hand seldom has the same.
  const auto serious = std::ranges::find_if(differences, [&](const store::Difference& difference) {
    return difference.kind != Kind::kPermissions && (difference.kind != Kind::kExtra || !verified_as);
  });
  if (serious != differences.end()) return {last_change, describe(*serious), true};
  if (!differences.empty()) {
    log::warn(tree.root().path().native(), " has the right content, but ", describe(differences.front()),
              "; it is left as it is");
  }
  return {last_change, "", true};
}

}  // namespace freshet::node
