// Success means the right bytes, whatever others do to the source or the download.
#include <csignal>

#include <fcntl.h>
#include <sys/mman.h>

#include "core/util/random.hpp"
#include "daemon/storage/download/part_folder.hpp"
#include "tests/cli/daemons.hpp"
#include "tests/support/trees.hpp"

namespace freshet::test {
namespace {

namespace fs = std::filesystem;

bool mentions(const std::string& text, std::string_view part) { return text.find(part) != std::string::npos; }

struct Damage {
  const char* name;
  void (*apply)(const Path& part_folder, const Path& file);
};

void PrintTo(const Damage& damage, std::ostream* out) { *out << damage.name; }

constexpr std::array kDamages{
    Damage{"Overwritten",
           [](const Path& /*part_folder*/, const Path& file) {
             File(file, O_WRONLY).write_at(0, Bytes(fs::file_size(file), 'X'));
           }},
    Damage{"CutShort", [](const Path& /*part_folder*/, const Path& file) { fs::resize_file(file, 5); }},
    Damage{"Removed", [](const Path& /*part_folder*/, const Path& file) { fs::remove(file); }},
    Damage{"DraftFolderRemoved",
           [](const Path& part_folder, const Path& /*file*/) { fs::remove_all(part_folder); }}};

class DamagedDownload : public Daemons, public testing::WithParamInterface<Damage> {
 protected:
  // It has some blocks, and is frozen.
  std::unique_ptr<lab::Child> start_and_freeze(const std::string& link, const std::string& name) {
    auto fetcher = start_fetch(link, name, {"--down-limit", "1MB/s"});
    while (await_event(*fetcher, "progress").number("bytes") < 100'000) continue;
    fetcher->signal(SIGSTOP);
    return fetcher;
  }

  void damage(const std::string& name) const {
    const Path part_folder = storage::PartFolder::path_for(folder / name);
    for (const Path& path : fs::recursive_directory_iterator(part_folder)) {
      if (fs::is_regular_file(path) && fs::file_size(path) == content.size())
        return GetParam().apply(part_folder, path);
    }
    FAIL() << "there is no draft";
  }

  const Bytes content = Rng(1).bytes(2'500'000);
};

INSTANTIATE_TEST_SUITE_P(, DamagedDownload, testing::ValuesIn(kDamages), testing::PrintToStringParamName());

TEST_P(DamagedDownload, IsFetchedAgainByTheSameProcess) {
  fs::create_directory(folder / "tree");
  write_file("tree/file", content);
  for (const char* source : {"tree", "tree/file"}) {
    fs::remove_all(folder / "copy");
    const Seed seed = start_seed(
        folder / source,
        {"--coding", source == std::string("tree") ? "dense" : "adaptive", "--generation-blocks", "2"});
    const auto fetcher = start_and_freeze(seed.link, "copy");
    ASSERT_TRUE(eventually([&] {
      fetcher->signal(SIGSTOP);
      if (std::distance(fs::recursive_directory_iterator(storage::PartFolder::path_for(folder / "copy")),
                        {}) >= (source == std::string("tree") ? 3 : 2))
        return true;
      fetcher->signal(SIGCONT);
      return false;
    }));
    damage("copy");
    fetcher->signal(SIGCONT);
    const Outcome outcome = finish(*fetcher);
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_EQ(describe_tree(folder / "copy"), describe_tree(folder / source));
    EXPECT_TRUE(mentions(outcome.err, "will be fetched again")) << outcome.err;
    EXPECT_TRUE(outcome.events("peer_banned").empty());
    EXPECT_FALSE(storage::PartFolder::find(folder / "copy"));
  }
}

TEST_P(DamagedDownload, IsFetchedAgainByTheNextRun) {
  const Seed seed = start_seed(write_file("source", content));
  const auto first = start_and_freeze(seed.link, "copy");
  first->signal(SIGINT);
  first->signal(SIGCONT);
  ASSERT_EQ(finish(*first).status, 1);
  damage("copy");
  const Daemon daemon = start_daemon(1);
  daemon.event("complete", {"add", seed.link, "-o", folder / "copy", "--wait"});
  EXPECT_TRUE(holds("copy", content));
}

class Sources : public Daemons {
 protected:
  // Writes through a mapping, before and after `between`. The second write moves no time by itself.
  static Bytes fill_through_mapping(const Path& path, const std::function<void()>& between) {
    constexpr std::size_t kBytes = 300'000;
    const File file(path, O_RDWR | O_CREAT, 0644);
    file.resize(kBytes);
    auto* mapped = static_cast<std::uint8_t*>(
        mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.descriptor(), 0));
    std::fill_n(mapped, kBytes, 0);
    between();
    Bytes content = Rng(2).bytes(kBytes);
    std::ranges::copy(content, mapped);
    munmap(mapped, kBytes);
    return content;
  }

  // On the disk of the temporary folder, and in a tmpfs.
  [[nodiscard]] std::array<Path, 2> places() const {
    return {folder / "source", "/dev/shm" / folder.path().filename()};
  }
  void TearDown() override { fs::remove(places()[1]); }
};

TEST_F(Sources, OneThatWasFilledThroughAMappingIsSeededWithItsNewContent) {
  for (const Path& path : places()) {
    const Bytes content = fill_through_mapping(path, [&] { start_seed(path); });
    fs::remove(folder / "copy");
    const Seed seed = start_seed(path);
    ASSERT_EQ(fetch(seed.link, "copy").status, 0);
    EXPECT_TRUE(holds("copy", content)) << path;
    EXPECT_EQ(manifest::parse_link(start_seed(path).link).ticket, manifest::parse_link(seed.link).ticket);
  }
}

TEST_F(Sources, ADaemonAddsSuchAOneAgainAndDoubtsItAfterARestart) {
  for (const Path& path : places()) {
    std::string old_link;
    Daemon daemon = start_daemon(0);
    fill_through_mapping(path, [&] { old_link = daemon.seed(path); });
    const std::string new_link = daemon.seed(path);
    EXPECT_NE(new_link, old_link);
    EXPECT_EQ(daemon.seed(path), new_link);
    daemon.event("removed", {"remove", path, "--delete"});

    fill_through_mapping(path, [&] {
      std::ignore = daemon.seed(path);
      daemon.event("resumed", {"resume", path});  // Behind whatever is still being recorded.
      daemon.process.reset();
    });
    EXPECT_TRUE(start_daemon(0).comes_to(path, "failed")) << path;
  }
}

TEST_F(Sources, ASeedEndsWhenItsFileIsDeleted) {
  const Seed seed = start_seed(write_file("source", Bytes(100, 1)));
  fs::remove(folder / "source");
  expect_error(finish(*seed.process), 1, "has been deleted");
}

TEST_F(Sources, BothEndsNameLinksThatLeadOutAndAShareOfNothingElseIsRefused) {
  fs::create_directory(folder / "tree");
  fs::create_symlink(write_file("weights", Bytes{1}), folder / "tree/out");
  lab::Child refused(peer_command("freshet", 0, {"seed", folder / "tree"}));
  expect_error(finish(refused), 1, "--follow-links");

  write_file("tree/file", Bytes{2});
  fs::create_symlink("file", folder / "tree/within");
  const Seed seed = start_seed(folder / "tree");
  const Daemon daemon = start_daemon(2);
  for (const std::string& said : {fetch(seed.link, "copy").err, seed.process->standard_error(),
                                  daemon.ask({"add", folder / "tree"}).err,
                                  daemon.ask({"add", seed.link, "-o", folder / "added", "--wait"}).err}) {
    EXPECT_TRUE(mentions(said, "/out is a symlink that leads out of the share") && !mentions(said, "within"))
        << said;
  }
  EXPECT_TRUE(fs::is_symlink(folder / "copy/out"));
}

TEST_F(Sources, FollowedLinksArriveAsFilesAlsoAfterARestart) {
  fs::create_directory(folder / "tree");
  fs::create_symlink(write_file("weights", Bytes{1}), folder / "tree/out");
  ASSERT_EQ(fetch(start_seed(folder / "tree", {"--follow-links"}).link, "seeded").status, 0);
  Daemon daemon = start_daemon(0);
  std::ignore = daemon.event("link", {"add", folder / "tree", "--follow-links"});
  daemon.event("resumed", {"resume", "tree"});
  daemon.process.reset();
  daemon = start_daemon(0);
  ASSERT_EQ(fetch(daemon.event("link", {"link", "tree"}).text("link"), "added").status, 0);
  for (const char* name : {"seeded/out", "added/out"})
    EXPECT_TRUE(holds(name, {1}) && !fs::is_symlink(folder / name));
}

class Outputs : public Daemons {
 protected:
  void SetUp() override { make_tree(source, 1, 10, 100'000); }

  const Path source = folder / "source";
};

TEST_F(Outputs, AFolderFillsAnEmptyFolderOrANewOneWithASlash) {
  const Seed seed = start_seed(source);
  fs::create_directory(folder / "empty");
  const ino_t inode = File(folder / "empty", O_PATH).status().st_ino;
  for (const std::string name : {"empty", "empty/", "new/"}) {
    const Outcome outcome = fetch(seed.link, name);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_EQ(describe_tree(folder / name), describe_tree(source)) << name;
  }
  EXPECT_EQ(File(folder / "empty", O_PATH).status().st_ino, inode);

  fs::create_directory(folder / "full");
  write_file("full/mine", Bytes{1});
  expect_error(fetch(seed.link, "full/"), 1, "is not this share");
  EXPECT_EQ(describe_tree(folder / "full").size(), 2U);
}

TEST_F(Outputs, AFolderThatIsMadeBetweenTwoRunsGetsTheProgress) {
  write_file("source/large", Rng(1).bytes(3'000'000));
  const Seed seed = start_seed(source);
  const auto first = start_fetch(seed.link, "copy", {"--down-limit", "500kB/s"});
  while (await_event(*first, "progress").number("bytes") < 300'000) continue;
  first->signal(SIGINT);
  ASSERT_EQ(finish(*first).status, 1);
  fs::create_directory(folder / "copy");
  EXPECT_GT(fetch(seed.link, "copy").events("complete").at(0).number("bytes_found"), 0);
  EXPECT_EQ(describe_tree(folder / "copy"), describe_tree(source));
  EXPECT_FALSE(storage::PartFolder::find(folder / "copy"));
}

TEST_F(Outputs, AFileGoesInsideAFolder) {
  const Seed seed = start_seed(write_file("a.bin", Bytes{1}));
  for (const auto& [output, path] :
       {std::pair{"new/", "new/a.bin"}, {"new", "new/a.bin"}, {"source", "source/a.bin"}}) {
    EXPECT_EQ(fetch(seed.link, output).events("complete").at(0).text("path"), folder / path);
    EXPECT_TRUE(holds(path, {1}));
  }
  expect_error(fetch(seed.link, "a.bin/"), 1, "Not a directory");
}

TEST_F(Outputs, ADaemonTakesThemToo) {
  const Daemon origin = start_daemon(0);
  Daemon fetcher = start_daemon(1);
  const std::array links{origin.seed(write_file("a", Bytes{1})), origin.seed(write_file("b", Bytes{2}))};
  for (const char* name : {"a", "b"}) origin.event("paused", {"pause", name});
  for (const std::string& link : links) fetcher.event("added", {"add", link, "-o", folder / "box/"});
  for (const char* name : {"a", "b"}) origin.event("resumed", {"resume", name});
  for (const std::string& link : links)
    fetcher.event("complete", {"add", link, "-o", folder / "box/", "--wait"});
  EXPECT_TRUE(holds("box/a", {1}) && holds("box/b", {2}));

  fs::create_directory(folder / "empty");
  fetcher.event("complete", {"add", origin.seed(source), "-o", folder / "empty", "--wait"});
  EXPECT_EQ(describe_tree(folder / "empty"), describe_tree(source));
  fetcher.process.reset();
  fetcher = start_daemon(1);
  for (const char* name : {"a", "b", "empty"}) EXPECT_TRUE(fetcher.comes_to(name, "seeding"));
}

}  // namespace
}  // namespace freshet::test
