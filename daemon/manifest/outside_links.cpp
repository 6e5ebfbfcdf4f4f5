#include "daemon/manifest/outside_links.hpp"

#include "daemon/base/text.hpp"

namespace freshet::manifest {
namespace {

// A bound on the work that a hostile table can cause. A link that needs more counts as leading out.
constexpr std::size_t kMaxNamesResolved = 128;

// Resolves it name by name as the kernel would, since `..` after another link need not undo a name.
bool leads_outside(const FileTable& table, const Entry& link) {
  std::string here(parent_path(link.path));
  std::string rest = link.link_target;
  if (rest.starts_with('/')) return true;
  for (std::size_t names = 0; !rest.empty(); ++names) {
    const std::string name = rest.substr(0, rest.find('/'));
    rest.erase(0, name.size() + 1);
    if (names == kMaxNamesResolved || (name == ".." && here.empty())) return true;
    if (name == "..") here.resize(parent_path(here).size());
    if (!is_plain_name(name)) continue;
    std::string next = here.empty() ? name : fmt::format("{}/{}", here, name);
    const std::optional<std::size_t> entry = find_entry(table, next);
    if (!entry || table[*entry].kind != EntryKind::kSymlink) {
      here = std::move(next);
    } else if (table[*entry].link_target.starts_with('/')) {
      return true;
    } else {
      rest = fmt::format("{}/{}", table[*entry].link_target, rest);
    }
  }
  return false;
}

}  // namespace

OutsideLinks find_outside_links(const FileTable& table) {
  OutsideLinks found;
  bool has_other_content = false;
  for (std::size_t i = 0; i < table.size(); ++i) {
    if (table[i].kind == EntryKind::kSymlink && leads_outside(table, table[i])) {
      found.entries.push_back(i);
    } else if (table[i].kind != EntryKind::kFolder) {
      has_other_content = true;
    }
  }
  found.are_all_content = !found.entries.empty() && !has_other_content;
  return found;
}

}  // namespace freshet::manifest
