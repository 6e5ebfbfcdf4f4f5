#include "tests/cli/interrupted.hpp"

#include "core/util/random.hpp"
#include "daemon/base/text.hpp"
#include "daemon/storage/state/state_folder.hpp"
#include "tests/support/trees.hpp"

namespace freshet::test {

namespace fs = std::filesystem;

std::uint64_t number_from_environment(const char* variable, std::uint64_t otherwise) {
  const char* text = secure_getenv(variable);
  return text == nullptr ? otherwise : std::stoull(text);
}

std::uint64_t Interrupted::make_source(Shape shape, std::uint64_t seed, std::size_t files,
                                       std::size_t bytes) {
  const std::string name = fmt::format("source{}", folders_made_++);
  source = folder / name;
  if (shape == Shape::kFile) {
    write_file(name, Rng(seed).bytes(bytes));
  } else {
    make_tree(source, seed, files, bytes / 4);
    bytes = 0;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(source))
      bytes += fs::is_regular_file(entry.symlink_status()) ? entry.file_size() : 0;
  }
  wanted_ = describe_tree(source);
  return bytes;
}

void Interrupted::start_afresh() {
  copy = folder / fmt::format("out{}/copy", folders_made_++);
  fs::create_directory(copy.parent_path());
  fs::remove_all(state_of(1));
}

bool Interrupted::has_copy() const { return fs::exists(fs::symlink_status(copy)); }

void Interrupted::expect_absent_or_right() const {
  EXPECT_TRUE(!has_copy() || describe_tree(copy) == wanted_) << copy << " is there, but wrong";
}

JsonLine Interrupted::expect_finished(const Outcome& outcome) const {
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  expect_absent_or_right();
  EXPECT_EQ(std::vector<Path>(fs::directory_iterator(copy.parent_path()), {}), std::vector{copy});
  const std::vector<JsonLine> events = outcome.events("complete");
  EXPECT_EQ(events.size(), 1U);
  return events.empty() ? JsonLine() : events.front();
}

std::uint64_t Interrupted::blocks_checkpointed() {
  const auto checkpoint = storage::StateFolder(state_of(1)).load_checkpoint(copy);
  return checkpoint ? checkpoint->blocks.count() : 0;
}

void Interrupted::expect_resumed(const JsonLine& complete, std::uint64_t saved_blocks) {
  const auto manifest = storage::StateFolder(state_of(0)).load_seed(source).value().manifest;
  const std::uint64_t missing = manifest->geometry().blocks() - manifest->header().zero_blocks - saved_blocks;
  EXPECT_LE(complete.number("packets_received") - complete.number("packets_useless"),
            static_cast<double>(missing));
  EXPECT_TRUE(saved_blocks == 0 || complete.number("bytes_found") > 0);
}

}  // namespace freshet::test
