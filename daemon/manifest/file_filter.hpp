// Chooses among a folder's names, with gitignore's patterns.
#pragma once

#include "daemon/manifest/file_table.hpp"

namespace freshet::manifest {

struct FilterRule {
  bool includes = false;
  std::string pattern;

  friend bool operator==(const FilterRule&, const FilterRule&) = default;
};

// The last rule that matches a name, or a folder above it, decides. A name that none matches is left out if
// the first rule includes, and chosen otherwise.
class FileFilter {
 public:
  static constexpr std::size_t kMaxRules = 1024;

  FileFilter() = default;                                  // Chooses everything.
  explicit FileFilter(std::span<const FilterRule> rules);  // Throws Error for a pattern that names nothing.

  [[nodiscard]] bool is_empty() const { return patterns_.empty(); }
  // The root is always chosen.
  [[nodiscard]] bool chooses(std::string_view path, bool is_folder) const;
  // False if the folder need not be read.
  [[nodiscard]] bool may_choose_within(std::string_view folder) const;

  // The entries that are chosen, the folders above them, and the files that their hard links name. Offsets
  // stay as they are. Throws Error if the patterns leave nothing but folders.
  [[nodiscard]] FileTable apply(FileTable table) const;

 private:
  struct Pattern {
    bool includes;
    bool is_for_folders;
    std::vector<std::string> names;  // From the root. "**" stands for any number of them.

    [[nodiscard]] bool matches(std::span<const std::string> path, bool is_folder) const;
  };

  // The rule that decides, as a count of the rules up to it. 0 if there is none.
  [[nodiscard]] std::size_t deciding_rule(std::string_view path, bool is_folder) const;

  std::vector<Pattern> patterns_;
};

}  // namespace freshet::manifest
