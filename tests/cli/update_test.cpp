// Updating and mending copies, choosing files, and what a copy keeps of its source.
#include <cmath>
#include <csignal>

#include "core/util/random.hpp"
#include "daemon/base/text.hpp"
#include "tests/cli/shell.hpp"
#include "tests/support/trees.hpp"

namespace freshet::test {
namespace {

namespace fs = std::filesystem;

class Model : public Daemons {
 protected:
  static constexpr double kBlock = 63'488;

  void SetUp() override {
    fs::create_directories(model / "onnx");
    put_file(model / "a.safetensors", weights);
    put_file(model / "b.bin", Rng(2).bytes(6'000'000));
    put_file(model / "config.json", bytes_of("{}"));
    put_file(model / "onnx/c.safetensors", Rng(3).bytes(1'000'000));
  }

  static double packets_of(const Outcome& outcome) {
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.events("complete").at(0).number("packets_received");
  }

  static std::vector<std::string> names_in(const Path& root) {
    std::vector<std::string> names;
    for (const auto& [name, text] : describe_tree(root)) names.push_back(name);
    return names;
  }

  Digest content_id_of(const Path& path, const Arguments& flags = {}) {
    return manifest::parse_link(start_seed(path, flags).link).ticket.content_id;
  }

  const Bytes weights = Rng(1).bytes(8'000'000);
  const Path model = folder / "model";
  const Path copy = folder / "copy";
};

TEST_F(Model, AnUpdateMovesOnlyWhatChangedAndLeavesOtherNames) {
  fs::copy(model, copy, fs::copy_options::recursive);
  const std::uint64_t inode = inode_of(copy / "b.bin");
  put_file(copy / "notes", Bytes{1});
  Bytes shifted(8, ' ');
  append(shifted, weights);
  put_file(model / "a.safetensors", shifted);
  const Seed seed = start_seed(model);
  expect_error(fetch(seed.link, "copy"), 1, "give --update");
  EXPECT_EQ(packets_of(fetch(seed.link, "copy", {"--update"})), 1);
  EXPECT_EQ(packets_of(fetch(seed.link, "copy", {"--update"})), 0);
  EXPECT_EQ(inode_of(copy / "b.bin"), inode);
  EXPECT_TRUE(fs::remove(copy / "notes"));
  EXPECT_EQ(describe_tree(copy), describe_tree(model));
}

TEST_F(Model, AnUpdateOfOneFileSetsItsTimeOrReplacesIt) {
  const Seed seed = start_seed(model / "a.safetensors");
  put_file(copy, weights);
  const std::uint64_t inode = inode_of(copy);
  EXPECT_EQ(packets_of(fetch(seed.link, "copy", {"--update"})), 0);
  EXPECT_EQ(inode_of(copy), inode);
  EXPECT_EQ(fs::last_write_time(copy), fs::last_write_time(model / "a.safetensors"));
  flip_byte(copy, 5'000'000);
  EXPECT_EQ(packets_of(fetch(seed.link, "copy", {"--update"})), 1);
  EXPECT_TRUE(holds("copy", weights));
}

TEST_F(Model, ADaemonMendsItsCopyAndKeepsWhatItReplaced) {
  const Seed seed = start_seed(model);
  const Daemon daemon = start_daemon(1);
  daemon.event("complete", {"add", seed.link, "-o", copy, "--wait"});
  fs::create_directory(copy / "__pycache__");
  put_file(copy / "config.json", bytes_of("mine"));
  fs::remove(copy / "onnx/c.safetensors");
  ASSERT_TRUE(eventually([&] {
    return holds("copy/config.json", {'{', '}'}) && daemon.status("copy").text("state") == "seeding";
  }));
  EXPECT_TRUE(fs::remove(copy / "__pycache__"));
  EXPECT_EQ(describe_tree(copy), describe_tree(model));
  const auto beside = fs::directory_iterator(folder.path());
  EXPECT_TRUE(std::any_of(begin(beside), end(beside), [&](const fs::directory_entry& entry) {
    return holds(entry.path().filename() / "config.json", {'m', 'i', 'n', 'e'});
  }));
}

TEST_F(Model, ASeedSharesOnlyTheChosenFiles) {
  const Seed seed =
      start_seed(model, {"--include", "*.safetensors", "--include", "*.json", "--exclude", "onnx/"});
  ASSERT_EQ(fetch(seed.link, "copy").status, 0);
  EXPECT_EQ(names_in(copy), (Arguments{"", "a.safetensors", "config.json"}));
  expect_error(run_command(peer_command("freshet", 2, {"seed", model, "--include", "*.gguf"})), 1,
               "leave no file");
}

TEST_F(Model, AFetchTakesOnlyTheChosenFilesAndServesThem) {
  const Arguments chosen{"--include", "*.safetensors"};
  Seed seed = start_seed(model);
  const auto holder = start_fetch(seed.link, "copy", joined(chosen, {"--keep-seeding"}));
  const JsonLine complete = await_event(*holder, "complete");
  EXPECT_LE(complete.number("packets_received"), 9'000'000 / kBlock + 3);
  EXPECT_EQ(complete.number("bytes"), 9'000'000);
  EXPECT_EQ(names_in(copy), (Arguments{"", "a.safetensors", "onnx", "onnx/c.safetensors"}));
  EXPECT_TRUE(holds("copy/a.safetensors", weights));
  EXPECT_EQ(run_command(peer_command("freshet", 2, joined({"verify", seed.link, copy}, chosen))).status, 0);

  // The seed may send no more than the blocks that the holder shares with other files.
  const std::string link = seed.link;
  const std::string address = seed.address().text();
  seed.process.reset();
  seed = start_seed(model, {"--listen", address, "--up-limit", "100K"});
  ASSERT_EQ(fetch(link, "second", chosen, 2).status, 0);
  EXPECT_EQ(describe_tree(folder / "second"), describe_tree(copy));
}

TEST_F(Model, ChosenFilesAreFetchedFromEveryKindOfSeed) {
  for (const Arguments& flags : {Arguments{"--coding", "dense"}, Arguments{"--leave-when-safe", "0"}}) {
    const Seed seed = start_seed(model, flags);
    EXPECT_LE(packets_of(fetch(seed.link, "copy", {"--include", "b.bin"})), 6'000'000 / kBlock + 8);
    EXPECT_TRUE(holds("copy/b.bin", Rng(2).bytes(6'000'000)));
    fs::remove_all(copy);
    // One that lacks files is no keeper, so the seed is still there.
    EXPECT_EQ(fetch(seed.link, "copy").status, 0);
    EXPECT_EQ(describe_tree(copy), describe_tree(model));
    fs::remove_all(copy);
  }
}

TEST_F(Model, AnUpdateAddsTheFilesThatWereLeftOut) {
  const Seed seed = start_seed(model);
  ASSERT_EQ(fetch(seed.link, "copy", {"--exclude", "onnx"}).status, 0);
  EXPECT_LE(packets_of(fetch(seed.link, "copy", {"--update"})), 1'000'000 / kBlock + 2);
  EXPECT_EQ(describe_tree(copy), describe_tree(model));
}

TEST_F(Model, OneFileGoesToStandardOutputInOrder) {
  Bytes large = Rng(4).bytes(80'000'000);  // More than is kept in memory.
  std::fill_n(large.begin() + 1'000'000, 5'000'000, 0);
  put_file(model / "large", large);
  const Seed seed = start_seed(model);
  const auto to_output = [&](const Arguments& flags) {
    Arguments command = peer_command("freshet", 1, joined({"fetch", seed.link, "-o", "-"}, flags));
    std::erase(command, "--json");
    return run_command(in_shell(fmt::format("cd {}; exec \"$@\" > out", folder.path().native()), command));
  };
  EXPECT_EQ(to_output({"--include", "large"}).status, 0);
  EXPECT_TRUE(holds("out", large));
  EXPECT_EQ(to_output({"--include", "config.json"}).status, 0);
  EXPECT_TRUE(holds("out", Bytes{'{', '}'}));
  expect_error(to_output({}), 1, "5 are chosen");
  expect_error(to_output({"--update"}), 2, "stores nothing");
  EXPECT_FALSE(fs::exists(folder / "-"));
}

TEST_F(Model, WithoutTimesEqualContentHasOneId) {
  const Path small = model / "onnx";
  fs::create_hard_link(small / "c.safetensors", small / "twin");
  fs::copy(small, copy, fs::copy_options::recursive);
  EXPECT_EQ(content_id_of(small, {"--no-times"}), content_id_of(copy, {"--no-times"}));
  const Digest timed = content_id_of(small);
  EXPECT_NE(timed, content_id_of(copy, {"--no-times"}));
  fs::last_write_time(small, fs::file_time_type::clock::now() - std::chrono::hours(1));
  fs::permissions(small / "twin", fs::perms{0644});  // So that it is hashed again.
  EXPECT_EQ(content_id_of(small), timed);
  fs::last_write_time(small / "twin", fs::file_time_type::clock::now() - std::chrono::hours(1));
  EXPECT_NE(content_id_of(small), timed);
}

TEST_F(Model, NoPaddingTravels) {
  const Path many = folder / "many";
  fs::create_directory(many);
  for (int i = 0; i < 100; ++i) put_file(many / std::to_string(i), Rng(i).bytes(65'536));
  EXPECT_EQ(packets_of(fetch(start_seed(many).link, "copy")), std::ceil(100 * 65'536 / kBlock));
}

}  // namespace
}  // namespace freshet::test
