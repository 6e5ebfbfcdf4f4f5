// The real programs on the disk of faulty_disk.cpp. FRESHET_FAULT_STRIDE=1 tries every call, not a sample.
#include <csignal>
#include <regex>

#include <fcntl.h>

#include "daemon/base/text.hpp"
#include "tests/cli/disk_log.hpp"
#include "tests/cli/interrupted.hpp"
#include "tests/support/trees.hpp"

namespace freshet::test {
namespace {

namespace fs = std::filesystem;
using Kind = DiskCall::Kind;

constexpr std::uint64_t kMaxCalls = 2000;
const Arguments kSmallGenerations{"--block-words", "64", "--generation-blocks", "4"};

// Calls `attempt` with every so many numbers of calls, until it returns that the process made fewer.
template <class Attempt>
void for_sampled_calls(std::uint64_t offset, Attempt attempt) {
  const std::uint64_t stride = std::max<std::uint64_t>(1, number_from_environment("FRESHET_FAULT_STRIDE", 7));
  std::uint64_t attempts = 0;
  for (std::uint64_t call = offset % stride; attempt(call) && !testing::Test::HasFailure(); call += stride) {
    ASSERT_LT(call, kMaxCalls);
    ++attempts;
  }
  EXPECT_TRUE(attempts > 0 || testing::Test::HasFailure()) << "no call was reached";
}

// Calls `attempt` with each way of failing each sampled call.
template <class Attempt>
void for_sampled_failures(Attempt attempt) {
  std::uint64_t offset = 0;
  for (const int error_number : {EIO, ENOSPC}) {
    for (const bool is_lasting : {false, true}) {
      SCOPED_TRACE(fmt::format("errno {}{}", error_number, is_lasting ? " from then on" : " once"));
      for_sampled_calls(offset++, [&](std::uint64_t call) {
        return attempt(DiskFaults{call, is_lasting ? kUnreached : call, error_number});
      });
    }
  }
}

class FaultyDisk : public Interrupted {
 protected:
  std::unique_ptr<lab::Child> start_on_disk(const DiskFaults& faults, int node, const Arguments& arguments) {
    const std::string control = control_.path();
    fs::remove(control + kDiskRootName);
    fs::create_symlink(fs::canonical(folder.path()), control + kDiskRootName);
    File(control + kDiskFaultsName, O_WRONLY | O_CREAT, 0600)
        .write_at(0, ByteView(reinterpret_cast<const std::uint8_t*>(&faults), sizeof faults));
    const File empty_log(control + kDiskLogName, O_WRONLY | O_CREAT | O_TRUNC, 0600);

    Arguments command = peer_command("freshet", node, arguments);
    command.insert(command.begin(),
                   {"/usr/bin/env", fmt::format("{}={}", kFaultyDiskVariable, control),
                    fmt::format("LD_PRELOAD={}", lab::sibling_program("libfaulty_disk.so"))});
    return std::make_unique<lab::Child>(command);
  }

  Outcome fetch_on_disk(const DiskFaults& faults) {
    return finish(*start_on_disk(faults, 1, {"fetch", seed.link, "-o", copy}));
  }

  [[nodiscard]] DiskLog log() const { return DiskLog(control_.path().native() + kDiskLogName); }

  void expect_disk_error(Outcome outcome, int error_number, bool is_lasting) const {
    // The folder has such symlinks, and is warned of them before any fault.
    outcome.err = std::regex_replace(outcome.err, std::regex("warning: .* leads out of the share.*\n"), "");
    // SQLite loses the cause of a fault that has passed.
    const bool is_lost = !is_lasting && outcome.err.find("state.db: Input/output") != std::string::npos;
    expect_error(outcome, 1, std::generic_category().message(is_lost ? EIO : error_number));
    EXPECT_NE(outcome.err.find(folder.path().filename()), std::string::npos) << outcome.err;
  }

  Seed seed;
  Rng rng{1};

 private:
  lab::TemporaryFolder control_;
};

class FaultyUpdate : public FaultyDisk {
 protected:
  void SetUp() override {
    make_tree(old, 1, 8, 40'000);
    fs::copy(old, source = folder / "source", kWholeTree);
    for (const char* name : {"first", "second"}) {
      put_file(old / name, rng.bytes(9000));
      put_file(source / name, rng.bytes(20'000));
    }
    fs::create_hard_link(source / "first", source / "third");
    seed = start_seed(source, kSmallGenerations);
  }

  void start_from_old() {
    start_afresh();
    fs::copy(old, copy, kWholeTree);
  }

  Outcome update(const DiskFaults& faults) {
    return finish(*start_on_disk(faults, 1, {"fetch", seed.link, "-o", copy, "--update"}));
  }

  void expect_updated(const Outcome& outcome) const {
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_EQ(describe_tree(copy), describe_tree(source));
    EXPECT_EQ(std::distance(fs::directory_iterator(copy.parent_path()), {}), 1);
  }

  static constexpr auto kWholeTree = fs::copy_options::recursive | fs::copy_options::copy_symlinks;
  const Path old = folder / "old";
};

TEST_F(FaultyUpdate, AKillLeavesEachNameOldOrNewAndTheSameCommandGoesOn) {
  auto before = describe_tree(old);
  auto after = describe_tree(source);
  for_sampled_calls(0, [&](std::uint64_t call) {
    start_from_old();
    const bool was_killed = update({.killed_before_call = call}).status != 0;
    SCOPED_TRACE(log().describe(call));
    auto found = describe_tree(copy);
    for (const auto& [name, text] : after)
      EXPECT_TRUE(found[name] == text || found[name] == before[name]) << name;
    expect_updated(update({}));
    return was_killed;
  });
}

TEST_F(FaultyUpdate, NeedsRoomOnlyForWhatChanged) {
  start_from_old();
  expect_updated(update({.room_in_partial_bytes = 45'000, .reported_free_bytes = 50'000}));
}

TEST_F(FaultyUpdate, WorksOnADiskWithoutHardLinks) {
  start_from_old();
  expect_updated(update({.is_remote = true, .has_no_hard_links = true}));
  EXPECT_NE(inode_of(copy / "first"), inode_of(copy / "third"));
}

class FaultyFetch : public FaultyDisk, public testing::WithParamInterface<Shape> {
 protected:
  void SetUp() override { share(12, 80'000); }

  void share(std::size_t files, std::size_t bytes) {
    total_bytes = make_source(GetParam(), 1, files, bytes);
    seed = start_seed(source, kSmallGenerations);
    start_afresh();
  }

  [[nodiscard]] DiskFaults half_the_room() const { return {.room_in_partial_bytes = total_bytes / 2}; }

  // Returns its blocks.
  std::uint64_t leave_a_checkpoint() {
    expect_disk_error(fetch_on_disk(half_the_room()), ENOSPC, true);
    log().cut_power(copy.parent_path(), rng);
    const std::uint64_t blocks = blocks_checkpointed();
    EXPECT_GT(blocks, 0U);
    return blocks;
  }

  // Cuts the power and fetches again.
  void recover(std::uint64_t saved_blocks) {
    expect_absent_or_right();
    log().cut_power(copy.parent_path(), rng);
    log().cut_power(state_of(1), rng);
    expect_absent_or_right();
    expect_resumed(expect_finished(fetch_on_disk({})), saved_blocks);
  }

  // False if the fetch made too few calls to meet the fault.
  bool fail_and_recover(const DiskFaults& faults, bool has_checkpoint) {
    start_afresh();
    const std::uint64_t saved = has_checkpoint ? leave_a_checkpoint() : 0;
    const Outcome outcome = fetch_on_disk(faults);
    const DiskLog calls = log();
    SCOPED_TRACE(calls.describe(faults.first_failing_call));
    if (outcome.status != 0)
      expect_disk_error(outcome, faults.error_number, faults.last_failing_call == kUnreached);
    if (outcome.status == 0 || !outcome.events("complete").empty()) {
      EXPECT_EQ(calls.unsynced(copy), std::vector<Path>()) << "it reported success";
    }
    recover(saved);
    return faults.first_failing_call < calls.calls().size();
  }

  bool cut_and_recover(DiskFaults faults, std::uint64_t call, bool has_checkpoint) {
    start_afresh();
    const std::uint64_t saved = has_checkpoint ? leave_a_checkpoint() : 0;
    faults.killed_before_call = call;
    const Outcome outcome = fetch_on_disk(faults);
    SCOPED_TRACE(fmt::format("the power went after {}", log().describe(call - 1)));
    recover(saved);
    return outcome.status == 128 + SIGKILL;
  }

  std::uint64_t total_bytes = 0;
};

INSTANTIATE_TEST_SUITE_P(, FaultyFetch, testing::Values(Shape::kFile, Shape::kFolder),
                         [](const auto& shape) { return shape.param == Shape::kFile ? "File" : "Folder"; });

TEST_P(FaultyFetch, SuccessComesOnlyOnceAllIsSynced) {
  EXPECT_EQ(expect_finished(fetch_on_disk({})).number("bytes_found"), 0);
  EXPECT_TRUE(std::ranges::any_of(log().calls(), &DiskCall::is_in_partial));
  EXPECT_EQ(log().unsynced(copy), std::vector<Path>());
}

TEST_P(FaultyFetch, AnyCallOfANewFetchMayFail) {
  for_sampled_failures([&](const DiskFaults& faults) { return fail_and_recover(faults, false); });
}

TEST_P(FaultyFetch, AnyCallOfAResumedFetchMayFailAndTheCheckpointStays) {
  for_sampled_failures([&](const DiskFaults& faults) { return fail_and_recover(faults, true); });
}

TEST_P(FaultyFetch, ThePowerMayGoAtAnyCall) {
  for_sampled_calls(0, [&](std::uint64_t call) { return cut_and_recover({}, call, false); });
  for_sampled_calls(1, [&](std::uint64_t call) { return cut_and_recover({}, call, true); });
}

TEST_P(FaultyFetch, ThePowerMayGoWhileAFullDiskIsCheckpointed) {
  for_sampled_calls(2, [&](std::uint64_t call) { return cut_and_recover(half_the_room(), call, false); });
}

TEST_P(FaultyFetch, AWriteErrorThatOnlyTheCloseReportsFailsTheFetch) {
  for (const bool is_remote : {false, true}) {
    start_afresh();
    std::ignore = expect_finished(fetch_on_disk({.is_remote = is_remote}));
    const auto closes =
        static_cast<std::uint64_t>(std::ranges::count(log().calls(), Kind::kClose, &DiskCall::kind));
    ASSERT_GT(closes, 0U);
    for (const std::uint64_t close : {std::uint64_t{0}, closes / 2, closes - 1}) {
      start_afresh();
      expect_disk_error(fetch_on_disk({.is_remote = is_remote, .failing_close = close}), ENOSPC, true);
      EXPECT_FALSE(has_copy());
      recover(0);
    }
  }
}

TEST_P(FaultyFetch, WhereSyncfsProvesNothingEachFileIsSynced) {
  std::ignore = expect_finished(fetch_on_disk({.is_remote = true}));
  std::vector<Path> unsynced = log().unsynced(copy);
  std::erase_if(unsynced,
                [](const Path& path) { return fs::is_symlink(path); });  // Synced with their folders.
  EXPECT_EQ(unsynced, std::vector<Path>());
}

TEST_P(FaultyFetch, AWriteThatARemoteDiskLosesIsFetchedAgain) {
  const Outcome outcome = fetch_on_disk({.is_remote = true, .lost_write = 0});
  std::ignore = expect_finished(outcome);
  EXPECT_NE(outcome.err.find("will be fetched again"), std::string::npos) << outcome.err;
}

TEST_P(FaultyFetch, TwoFetchesMeetWhereLocksOnFoldersAreLocal) {
  const auto first =
      start_on_disk({.is_remote = true}, 1, {"fetch", seed.link, "-o", copy, "--down-limit", "1kB/s"});
  await_event(*first, "progress");
  expect_error(finish(*start_on_disk({.is_remote = true}, 2, {"fetch", seed.link, "-o", copy})), 1,
               "another process is fetching");
}

TEST_P(FaultyFetch, ADiskWithoutLocksTakesAFetchButNoDownloadOfAnotherIsAdopted) {
  leave_a_checkpoint();
  fs::remove_all(state_of(1));
  EXPECT_EQ(expect_finished(fetch_on_disk({.has_no_locks_in_partials = true})).number("bytes_found"), 0);
}

// Whether the partial download was synced, a transaction ended with the removal of its journal, and more data
// followed.
bool has_written_past_a_checkpoint(const DiskLog& log) {
  const auto is_data = [](const DiskCall& call) { return call.kind == Kind::kWrite && call.is_in_partial; };
  const auto is_commit = [](const DiskCall& call) {
    return call.kind == Kind::kRemove && !call.is_in_partial;
  };
  const auto is_sync = [](const DiskCall& call) {
    return call.is_in_partial && (call.kind == Kind::kSyncFile || call.kind == Kind::kSyncDisk);
  };
  const auto end = log.calls().end();
  const auto commit = std::find_if(std::find_if(log.calls().begin(), end, is_sync), end, is_commit);
  return std::count_if(commit, end, is_data) >= 3;
}

TEST_P(FaultyFetch, WhatIsWrittenDuringAndAfterACheckpointIsNotTrusted) {
  share(200, 8'000'000);
  const auto fetcher =
      start_on_disk({.sync_milliseconds = 100}, 1,
                    {"fetch", seed.link, "-o", copy, "--down-limit", fmt::format("{}", total_bytes / 30)});
  for (const Instant deadline = Clock::now() + kTimeout; !has_written_past_a_checkpoint(log());) {
    ASSERT_FALSE(fetcher->wait(std::chrono::milliseconds(10))) << fetcher->standard_error();
    ASSERT_LT(Clock::now(), deadline);
  }
  fetcher->signal(SIGKILL);
  ASSERT_EQ(finish(*fetcher).status, 128 + SIGKILL);
  EXPECT_GT(log().cut_power(copy.parent_path(), rng), 0U);
  const std::uint64_t saved = blocks_checkpointed();
  EXPECT_GT(saved, 0U);
  recover(saved);
}

TEST_P(FaultyFetch, TooLittleSpaceIsRefusedBeforeAnyDataIsWritten) {
  expect_error(fetch_on_disk({.reported_free_bytes = total_bytes / 2}), 1, "space");
  EXPECT_TRUE(std::ranges::none_of(
      log().calls(), [](const DiskCall& call) { return call.is_in_partial && call.kind == Kind::kWrite; }));
  EXPECT_FALSE(has_copy());
  recover(0);
}

std::optional<manifest::Ticket> ticket_unless_it_fails(lab::Child& seed) {
  try {
    return manifest::parse_link(await_event(seed, "link").text("link")).ticket;
  } catch (const Error&) {
    return std::nullopt;
  }
}

TEST_F(FaultyDisk, AnyCallOfASeedMayFailAndAPrintedLinkStaysValid) {
  make_source(Shape::kFolder, 1, 12, 80'000);
  for_sampled_failures([&](const DiskFaults& faults) {
    fs::remove_all(state_of(0));
    const auto process = start_on_disk(faults, 0, {"seed", source});
    const std::optional<manifest::Ticket> printed = ticket_unless_it_fails(*process);
    process->signal(SIGKILL);
    const Outcome outcome = finish(*process);
    const DiskLog calls = log();
    SCOPED_TRACE(calls.describe(faults.first_failing_call));
    if (!printed) expect_disk_error(outcome, faults.error_number, faults.last_failing_call == kUnreached);

    calls.cut_power(state_of(0), rng);
    seed = start_seed(source);
    EXPECT_TRUE(!printed || *printed == manifest::parse_link(seed.link).ticket) << "the link changed";
    start_afresh();
    EXPECT_EQ(expect_finished(fetch_on_disk({})).number("bytes_found"), 0);
    return faults.first_failing_call < calls.calls().size();
  });
}

// A daemon that had lost the link would hash the changed source, and give it a new one unasked.
TEST_F(FaultyDisk, ALinkThatADaemonHasPrintedOutlastsAPowerCut) {
  const auto ticket_from = [&](Arguments arguments) {
    arguments.insert(arguments.end(), {"--state-dir", state_of(0), "--json"});
    return manifest::parse_link(run("freshet", arguments).events("link").at(0).text("link")).ticket;
  };
  for (const std::uint64_t version : {1, 3}) {
    SCOPED_TRACE(version == 1 ? "a new share" : "a source that is added again");
    auto daemon = start_on_disk({.sync_milliseconds = 100}, 0, {"daemon"});
    await_event(*daemon, "ready");
    const manifest::Ticket printed = ticket_from({"add", write_file("source", Rng(version).bytes(1000))});
    daemon->signal(SIGKILL);
    finish(*daemon);
    log().cut_power(state_of(0), rng);

    write_file("source", Rng(version + 1).bytes(1000));
    daemon = std::make_unique<lab::Child>(peer_command("freshet", 0, {"daemon"}));
    ASSERT_NE(await_event(*daemon, "failed").dump().find("has changed"), std::string::npos);
    EXPECT_TRUE(ticket_from({"link", "source"}) == printed) << "the link changed";
  }
}

TEST_F(FaultyDisk, ThePowerMayGoAtAnyCallWhileAnEmptyFolderIsFilled) {
  make_source(Shape::kFolder, 1, 12, 80'000);
  seed = start_seed(source, kSmallGenerations);
  for_sampled_calls(0, [&](std::uint64_t call) {
    start_afresh();
    fs::create_directory(copy);
    const Outcome outcome = fetch_on_disk({.killed_before_call = call});
    SCOPED_TRACE(fmt::format("the power went after {}", log().describe(call - 1)));
    if (outcome.status == 0) {
      EXPECT_EQ(log().unsynced(copy), std::vector<Path>());
    }
    log().cut_power(copy.parent_path(), rng);
    std::ignore = expect_finished(fetch_on_disk({}));
    return outcome.status == 128 + SIGKILL;
  });
}

class CaseBlindDisk : public FaultyDisk {
 protected:
  // A name that ends in a slash is a folder, and one that ends in an at sign is a symlink.
  Outcome fetch_names(const Arguments& names) {
    start_afresh();
    source = copy.parent_path().native() + "-source";
    for (const std::string& name : names) {
      const Path path = source / name;
      fs::create_directories(path.parent_path());
      if (name.ends_with('@')) {
        fs::create_symlink(".", source / name.substr(0, name.size() - 1));
      } else if (!name.ends_with('/')) {
        write_file(path, bytes_of(name));
      }
    }
    seed = start_seed(source);
    return fetch_on_disk({.is_case_blind = true});
  }
};

TEST_F(CaseBlindDisk, AClashStopsTheFetchWithBothNames) {
  for (const Arguments& names : std::vector<Arguments>{{"in/Notes", "in/other", "in/notes"},
                                                       {"Notes/one", "notes/two"},
                                                       {"Notes/", "notes/"},
                                                       {"Notes", "notes/one"},
                                                       {"Notes/one", "notes"},
                                                       {"Notes@", "notes/one"},
                                                       {"Notes/one", "notes@"},
                                                       {"Notes@", "notes@"}}) {
    SCOPED_TRACE(testing::PrintToString(names));
    // The second time it meets whatever the first left.
    for (const Outcome& outcome : {fetch_names(names), fetch_on_disk({.is_case_blind = true})}) {
      expect_error(outcome, 1, "Notes");
      expect_error(outcome, 1, "notes");
    }
    EXPECT_FALSE(has_copy());
  }
}

TEST_F(CaseBlindDisk, NamesThatDoNotClashArrive) {
  const Outcome outcome = fetch_names({"One/Notes", "Two/notes"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(read_file_if_present(copy / "one/notes"), read_file_if_present(source / "One/Notes"));
  EXPECT_EQ(read_file_if_present(copy / "two/notes"), read_file_if_present(source / "Two/notes"));
}

}  // namespace
}  // namespace freshet::test
