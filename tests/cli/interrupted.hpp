// A share whose fetch is cut short, and what must hold however that happens.
#pragma once

#include <map>

#include "tests/cli/processes.hpp"

namespace freshet::test {

enum class Shape { kFile, kFolder };

// The number in an environment variable that widens a test.
std::uint64_t number_from_environment(const char* variable, std::uint64_t otherwise);

class Interrupted : public Processes {
 protected:
  // Returns the bytes in its files, which are about `bytes`.
  std::uint64_t make_source(Shape shape, std::uint64_t seed, std::size_t files, std::size_t bytes);
  // From now on `copy` is in a new, empty folder, and the fetcher remembers nothing.
  void start_afresh();

  [[nodiscard]] bool has_copy() const;
  void expect_absent_or_right() const;
  // The copy is right, with nothing beside it. Returns the `complete` event.
  [[nodiscard]] JsonLine expect_finished(const Outcome& outcome) const;

  std::uint64_t blocks_checkpointed();
  // At least so many blocks did not come again.
  void expect_resumed(const JsonLine& complete, std::uint64_t saved_blocks);

  Path source;
  Path copy;

 private:
  std::map<std::string, std::string> wanted_;
  int folders_made_ = 0;
};

}  // namespace freshet::test
