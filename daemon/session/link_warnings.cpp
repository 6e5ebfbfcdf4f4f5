#include "daemon/session/link_warnings.hpp"

#include "daemon/base/text.hpp"
#include "daemon/manifest/outside_links.hpp"

namespace freshet::session {
namespace {

constexpr std::size_t kMaxLinksNamed = 20;

}  // namespace

std::vector<std::string> outside_link_warnings(const manifest::FileTable& table, const Path& root) {
  const std::vector<std::size_t> entries = manifest::find_outside_links(table).entries;
  std::vector<std::string> lines;
  for (const std::size_t i : std::span(entries).first(std::min(entries.size(), kMaxLinksNamed))) {
    lines.push_back(
        fmt::format("{} is a symlink that leads out of the share, to {}; only the link is copied, unless the "
                    "seed has --follow-links",
                    (root / table[i].path).native(), table[i].link_target));
  }
  if (entries.size() > kMaxLinksNamed)
    lines.push_back(fmt::format("{} more symlinks lead out of the share", entries.size() - kMaxLinksNamed));
  return lines;
}

void require_more_than_outside_links(const manifest::FileTable& table, const Path& root) {
  const manifest::OutsideLinks links = manifest::find_outside_links(table);
  if (!links.are_all_content) return;
  const manifest::Entry& first = table[links.entries.front()];
  throw Error(
      fmt::format("the share {} has nothing but symlinks that lead out of it, such as {} -> {}; see that "
                  "they lead to files, and seed it with --follow-links",
                  root.native(), first.path, first.link_target));
}

}  // namespace freshet::session
