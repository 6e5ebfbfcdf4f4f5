#include "daemon/manifest/file_filter.hpp"

#include <algorithm>
#include <utility>

#include <fnmatch.h>

#include "daemon/base/text.hpp"

namespace freshet::manifest {
namespace {

constexpr std::string_view kAnyNames = "**";

std::vector<std::string> names_in(std::string_view path) {
  std::vector<std::string> names = split(path, '/');
  std::erase_if(names, [](const std::string& name) { return name.empty() || name == "."; });
  return names;
}

}  // namespace

FileFilter::FileFilter(std::span<const FilterRule> rules) {
  if (rules.size() > kMaxRules)
    throw Error(fmt::format("there are more than {} patterns; use wildcards to join some", kMaxRules));
  for (const auto& [includes, text] : rules) {
    Pattern pattern{includes, text.ends_with('/'), names_in(text)};
    if (pattern.names.empty() || text.size() > kMaxPathBytes || text.find('\0') != std::string::npos ||
        std::ranges::count(pattern.names, "..") > 0) {
      throw Error(
          fmt::format("the pattern \"{}\" names nothing within a folder; give one such as '*.json'", text));
    }
    // Only a slash at the start or in the middle ties it to the root.
    if (text.find('/') >= text.size() - 1) pattern.names.emplace(pattern.names.begin(), kAnyNames);
    // "a/**" is what lies in a, and not a itself.
    if (pattern.names.back() == kAnyNames) pattern.names.emplace_back("*");
    patterns_.push_back(std::move(pattern));
  }
}

// It keeps every place in the pattern that the names so far can reach, so no pattern takes exponential time.
bool FileFilter::Pattern::matches(std::span<const std::string> path, bool is_folder) const {
  std::vector<bool> reached(names.size() + 1);
  reached[0] = true;
  for (std::size_t depth = 0; depth < path.size(); ++depth) {
    std::vector<bool> next(reached.size());
    for (std::size_t place = 0; place < names.size(); ++place) {
      if (!reached[place]) continue;
      if (names[place] == kAnyNames) {
        next[place] = reached[place + 1] = true;
      } else if (fnmatch(names[place].c_str(), path[depth].c_str(), 0) == 0) {
        next[place + 1] = true;
      }
    }
    if (next.back() && (depth + 1 < path.size() || is_folder || !is_for_folders)) return true;
    reached = std::move(next);
  }
  return false;
}

std::size_t FileFilter::deciding_rule(std::string_view path, bool is_folder) const {
  const std::vector<std::string> names = names_in(path);
  std::size_t rule = patterns_.size();
  while (rule > 0 && !patterns_[rule - 1].matches(names, is_folder)) --rule;
  return rule;
}

bool FileFilter::chooses(std::string_view path, bool is_folder) const {
  if (is_empty() || path.empty()) return true;
  const std::size_t rule = deciding_rule(path, is_folder);
  return rule == 0 ? !patterns_.front().includes : patterns_[rule - 1].includes;
}

bool FileFilter::may_choose_within(std::string_view folder) const {
  return chooses(folder, true) ||
         std::ranges::any_of(std::span(patterns_).subspan(deciding_rule(folder, true)), &Pattern::includes);
}

FileTable FileFilter::apply(FileTable table) const {
  if (is_empty()) return table;
  std::vector<bool> is_kept(table.size());
  // Backwards, since an entry needs only earlier ones.
  for (std::size_t i = table.size(); i-- > 0;) {
    const Entry& entry = table[i];
    if (!is_kept[i] && !chooses(entry.path, entry.kind == EntryKind::kFolder)) continue;
    is_kept[i] = is_kept[find_entry(table, parent_path(entry.path)).value()] = true;
    if (entry.kind == EntryKind::kHardLink) is_kept[find_entry(table, entry.link_target).value()] = true;
  }
  FileTable kept;
  for (std::size_t i = 0; i < table.size(); ++i) {
    if (is_kept[i]) kept.push_back(std::move(table[i]));
  }
  if (std::cmp_equal(std::ranges::count(kept, EntryKind::kFolder, &Entry::kind), kept.size())) {
    throw Error(
        "--include and --exclude leave no file; quote each pattern, and put the one that is to win last");
  }
  return kept;
}

}  // namespace freshet::manifest
