#include "daemon/manifest/file_filter.hpp"

#include <gtest/gtest.h>

namespace freshet::test {
namespace {

using manifest::FileFilter;
using manifest::FilterRule;

bool pattern_matches(const std::string& pattern, const std::string& file) {
  return FileFilter(std::array{FilterRule{true, pattern}}).chooses(file, false);
}

// But for the last two rows, `git check-ignore` gives the same answers.
TEST(FileFilter, PatternsMeanWhatTheyDoInGitignore) {
  struct Case {
    std::string pattern;
    std::vector<std::string> matched;
    std::vector<std::string> unmatched;
  };
  for (const auto& [pattern, matched, unmatched] :
       std::vector<Case>{{"*.json", {"a.json", ".json", "x/y/a.json", "d.json/file"}, {"a.jsonl", "a.JSON"}},
                         {"/*.json", {"a.json"}, {"x/a.json"}},
                         {"onnx/*.bin", {"onnx/a.bin"}, {"x/onnx/a.bin", "onnx/y/a.bin"}},
                         {"logs/", {"logs/a", "x/logs/y/a"}, {"logs", "x/logs"}},
                         {"a/**", {"a/b", "a/b/c"}, {"a", "x/a/b"}},
                         {"**/b/c", {"b/c", "x/y/b/c"}, {"b/x/c"}},
                         {"a/**/c", {"a/c", "a/x/y/c"}, {"a/cc", "x/a/c"}},
                         {"m-0[1-3]?", {"m-01a", "m-03b"}, {"m-04a", "m-01"}},
                         {"\\*", {"*"}, {"a"}},
                         {"./a.json", {"a.json"}, {"x/a.json"}},
                         {"a//b", {"a/b"}, {"b"}}}) {
    for (const std::string& file : matched)
      EXPECT_TRUE(pattern_matches(pattern, file)) << pattern << " " << file;
    for (const std::string& file : unmatched)
      EXPECT_FALSE(pattern_matches(pattern, file)) << pattern << " " << file;
  }
}

TEST(FileFilter, TheLastRuleThatMatchesWins) {
  const FileFilter narrowed(std::array{FilterRule{true, "*.json"}, FilterRule{false, "old/"}});
  EXPECT_TRUE(narrowed.chooses("a.json", false));
  EXPECT_FALSE(narrowed.chooses("a.bin", false));
  EXPECT_FALSE(narrowed.chooses("old/a.json", false));
  EXPECT_FALSE(narrowed.may_choose_within("old"));
  EXPECT_TRUE(narrowed.may_choose_within("new"));

  const FileFilter widened(std::array{FilterRule{false, "old/"}, FilterRule{true, "*.json"}});
  EXPECT_TRUE(widened.chooses("a.bin", false));
  EXPECT_FALSE(widened.chooses("old/a.bin", false));
  EXPECT_TRUE(widened.chooses("old/a.json", false));
  EXPECT_TRUE(widened.may_choose_within("old"));
}

TEST(FileFilter, ATableKeepsWhatItsChosenFilesNeed) {
  using manifest::EntryKind;
  const manifest::FileTable table{{"", EntryKind::kFolder},
                                  {"a.bin"},
                                  {"b.bin"},
                                  {"d", EntryKind::kFolder},
                                  {"d/c.json", EntryKind::kHardLink, 0, 0, "b.bin"},
                                  {"e", EntryKind::kFolder}};
  EXPECT_EQ(FileFilter(std::array{FilterRule{true, "*.json"}}).apply(table),
            (manifest::FileTable{table[0], table[2], table[3], table[4]}));
  EXPECT_THROW(std::ignore = FileFilter(std::array{FilterRule{true, "*.txt"}}).apply(table), Error);
}

TEST(FileFilter, RefusesPatternsThatNameNothing) {
  for (const std::string pattern : {"", "/", ".", "../a"})
    EXPECT_THROW(pattern_matches(pattern, "a"), Error) << pattern;
}

}  // namespace
}  // namespace freshet::test
