// Real nodes in one process, on loopback. tools/check also runs these under ThreadSanitizer.
#include <future>

#include <gtest/gtest.h>

#include "daemon/base/log.hpp"
#include "daemon/net/sockets.hpp"
#include "daemon/session/file_shares.hpp"
#include "daemon/session/node.hpp"
#include "daemon/storage/scan/walk.hpp"
#include "tests/daemon/test_share.hpp"
#include "tests/support/deferring_backend.hpp"
#include "tests/support/trees.hpp"

namespace freshet::test {
namespace {

constexpr auto kHangTime = std::chrono::seconds(120);

class RunningNode {
 public:
  RunningNode(const net::Identity& identity, session::NodeOptions options, Backend* backend = nullptr)
      : node_(identity, on_loopback(std::move(options)), backend != nullptr ? *backend : backend_),
        thread_([this] { node_.loop().run(); }) {}
  RunningNode(const RunningNode&) = delete;
  RunningNode& operator=(const RunningNode&) = delete;
  ~RunningNode() { node_.loop().stop(); }

  [[nodiscard]] HostPort address() const { return node_.listener().host_port(); }

  struct Share {
    session::Session* session = nullptr;
    std::shared_future<void> completion;

    [[nodiscard]] bool completes() const {
      return completion.wait_for(kHangTime) == std::future_status::ready;
    }
    [[nodiscard]] bool is_complete() const {
      return completion.wait_for(Duration{}) == std::future_status::ready;
    }
  };

  Share add(session::ShareSettings settings) {
    const auto completed = std::make_shared<std::promise<void>>();
    Share share{nullptr, completed->get_future()};
    settings.on_complete = [completed] { completed->set_value(); };
    settings.on_ban = [](const session::Ban& ban) { ADD_FAILURE() << ban.reason; };
    settings.on_failure = [](const Error& error) { ADD_FAILURE() << error.what(); };
    on_loop([&] { share.session = &node_.add_share(std::move(settings)); });
    return share;
  }

  void remove(const Share& share) {
    on_loop([&] { node_.remove_share(*share.session); });
  }

  bool is_dialled_from(const Endpoint& address) {
    bool is_so = false;
    on_loop([&] { is_so = static_cast<net::Host&>(node_).is_dialled_from(address); });
    return is_so;
  }

 private:
  static session::NodeOptions on_loopback(session::NodeOptions options) {
    options.listen = resolve({"127.0.0.1", 0}, Lookup::kLocalOnly).at(0);
    options.threads = 4;
    return options;
  }

  void on_loop(const std::function<void()>& task) {
    const auto packaged = std::make_shared<std::packaged_task<void()>>(task);
    std::future<void> done = packaged->get_future();
    node_.loop().post([packaged] { (*packaged)(); });
    done.get();
  }

  CpuBackend backend_;
  session::Node node_;
  std::jthread thread_;
};

// A disk in memory, whose calls may hang until a test lets them go.
class HangingDisk final : public storage::Stream {
 public:
  enum class Hangs { kNever, kInCommit, kInWrite };

  HangingDisk(Bytes content, Hangs hangs, std::shared_future<void> release)
      : memory_(std::move(content)), hangs_(hangs), release_(std::move(release)) {}

  [[nodiscard]] Bytes bytes() const {
    const std::scoped_lock lock(mutex_);
    return memory_.bytes;
  }

  [[nodiscard]] bool is_local() const override { return hangs_ != Hangs::kInWrite; }
  [[nodiscard]] Path scratch_folder() const override { return memory_.scratch_folder(); }
  [[nodiscard]] bool read(std::uint64_t offset, MutableBytes out) const override {
    const std::scoped_lock lock(mutex_);
    return memory_.read(offset, out);
  }
  void write(std::uint64_t offset, std::span<const ByteView> pieces) override {
    hang_if(Hangs::kInWrite);
    const std::scoped_lock lock(mutex_);
    memory_.write(offset, pieces);
  }
  void commit() override { hang_if(Hangs::kInCommit); }
  void on_changed(std::uint64_t /*offset*/, std::size_t /*size*/) override { ADD_FAILURE(); }

  std::atomic<bool> is_hanging = false;

 private:
  void hang_if(Hangs here) {
    if (hangs_ != here) return;
    is_hanging = true;
    release_.wait_for(kHangTime);
  }

  mutable std::mutex mutex_;
  MemoryStream memory_;
  Hangs hangs_;
  std::shared_future<void> release_;
};

class Nodes : public testing::Test {
 protected:
  using Hangs = HangingDisk::Hangs;

  struct Fetch {
    RunningNode::Share share;
    std::shared_ptr<HangingDisk> disk;
  };

  void SetUp() override { log::set_level(log::Level::kWarning); }
  void TearDown() override { std::filesystem::remove_all(folder); }

  [[nodiscard]] session::ShareSettings settings_of(std::size_t number,
                                                   const std::shared_ptr<HangingDisk>& disk) {
    return {.ticket = {manifest->content_id(), {static_cast<std::uint8_t>(number)}},
            .open_store = [disk, this](const manifest::Manifest& known, Backend& backend,
                                       const std::stop_token&) {
              ++stores_opened;
              return session::OpenedStore{storage::open_block_store(known, disk, backend, 0)};
            }};
  }

  RunningNode::Share offer(RunningNode& node, std::size_t number) {
    session::ShareSettings settings =
        settings_of(number, std::make_shared<HangingDisk>(content, Hangs::kNever, released));
    settings.manifest = manifest;
    settings.engine.holds_everything = true;
    const RunningNode::Share share = node.add(std::move(settings));
    EXPECT_TRUE(share.completes());
    return share;
  }

  Fetch fetch(RunningNode& node, const RunningNode& from, std::size_t number, Hangs hangs = Hangs::kNever) {
    const auto disk = std::make_shared<HangingDisk>(Bytes(content.size()), hangs, released);
    session::ShareSettings settings = settings_of(number, disk);
    settings.hints = {from.address()};
    settings.is_download = true;
    return {node.add(std::move(settings)), disk};
  }

  void expect_whole(const Fetch& one) {
    ASSERT_TRUE(one.share.completes());
    EXPECT_TRUE(one.disk->bytes() == content);
  }

  static bool eventually(const std::function<bool()>& is_so) {
    for (const Instant end = Clock::now() + kHangTime; !is_so() && Clock::now() < end;)
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    return is_so();
  }

  static std::ptrdiff_t open_sockets() {
    std::error_code closed;
    return std::ranges::count_if(std::filesystem::directory_iterator("/proc/self/fd"),
                                 [&](const auto& entry) { return entry.is_socket(closed); });
  }

  const Path folder = unused_name_in(testing::TempDir());
  const storage::StateFolder state{folder / "state"};
  const net::Identity identity = net::Identity::load_or_create(folder / "identity.pem");
  const Bytes content = Rng(1).bytes(100'000);
  const std::shared_ptr<manifest::Manifest> manifest =
      manifest::Manifest::whole(publish_bytes(content, small_blocks(32, 8)));
  std::promise<void> release;
  const std::shared_future<void> released = release.get_future();
  std::atomic<std::size_t> stores_opened = 0;
};

TEST_F(Nodes, ACallerCountsAsDiallingOnlyUntilItsHandshakeEnds) {
  RunningNode seed(identity, {});
  const Endpoint address = resolve(seed.address(), Lookup::kLocalOnly).at(0);
  EXPECT_FALSE(seed.is_dialled_from(address));
  {
    boost::asio::io_context context;
    net::tcp::socket silent(context);
    silent.connect(net::to_asio(address));
    EXPECT_TRUE(eventually([&] { return seed.is_dialled_from(address); }));
    EXPECT_FALSE(seed.is_dialled_from(resolve({"127.0.0.2", address.port}, Lookup::kLocalOnly).at(0)));
  }
  offer(seed, 0);
  RunningNode fetcher(identity, {});
  expect_whole(fetch(fetcher, seed, 0));
  EXPECT_TRUE(eventually([&] { return !seed.is_dialled_from(address); }));
}

TEST_F(Nodes, AFolderReachesSeveralFetchersInEitherCoding) {
  std::filesystem::create_directory(folder / "source");
  for (int i = 0; i < 6; ++i)
    put_file(folder / "source" / std::to_string(i), Rng(i).bytes(200'000 + 999 * i));
  CpuBackend backend;
  WorkerPool workers(1);
  for (const swarm::Coding coding : {swarm::Coding::kAdaptive, swarm::Coding::kDense}) {
    const session::ShareSettings source = session::prepare_seed(
        storage::open_root(folder / "source"), {small_blocks(64, 8)}, state, backend, workers);
    RunningNode seed(identity, {.coding = coding});
    seed.add(source);
    std::deque<RunningNode> fetchers;
    std::map<Path, RunningNode::Share> copies;
    for (int i = 0; i < 3; ++i) {
      const Path copy = unused_name_in(folder);
      copies[copy] = fetchers.emplace_back(identity, session::NodeOptions{.coding = coding})
                         .add(session::prepare_fetch({{source.ticket, "", {seed.address()}}, copy}, state));
    }
    for (const auto& [copy, share] : copies) {
      ASSERT_TRUE(share.completes());
      EXPECT_EQ(describe_tree(copy), describe_tree(folder / "source"));
    }
  }
}

TEST_F(Nodes, SharesArriveWholeWhileTheirDigestsAreUnfinished) {
  DeferringBackend backend(4096);
  RunningNode seed(identity, {});
  RunningNode fetcher(identity, {}, &backend);
  std::vector<Fetch> fetches;
  for (std::size_t number = 0; number < 8; ++number) {
    offer(seed, number);
    fetches.push_back(fetch(fetcher, seed, number));
  }
  for (const Fetch& each : fetches) expect_whole(each);
  EXPECT_GT(backend.folds_finished, fetches.size());
}

TEST_F(Nodes, AllSharesOfTwoNodesUseOneConnectionWhicheverDials) {
  RunningNode one(identity, {});
  RunningNode other(identity, {});
  const std::ptrdiff_t before = open_sockets();
  std::vector<Fetch> fetches;
  for (std::size_t number = 0; number < 200; ++number) {
    RunningNode& source = number % 2 == 0 ? one : other;
    offer(source, number);
    fetches.push_back(fetch(number % 2 == 0 ? other : one, source, number));
  }
  for (const Fetch& each : fetches) expect_whole(each);
  // Both ends of one control connection, and of a data connection for each thread.
  EXPECT_TRUE(eventually([&] { return open_sockets() - before <= std::ptrdiff_t{2} * (1 + 4); }))
      << open_sockets() - before;
}

TEST_F(Nodes, DisksThatHangHoldUpOnlyTheirOwnShares) {
  RunningNode seed(identity, {});
  RunningNode fetcher(identity, {});
  std::vector<Fetch> hanging;
  for (std::size_t number = 1; number <= 12; ++number) {
    offer(seed, number);
    hanging.push_back(fetch(fetcher, seed, number, number % 2 == 0 ? Hangs::kInCommit : Hangs::kInWrite));
    EXPECT_TRUE(eventually([&] { return hanging.back().disk->is_hanging.load(); }));
  }
  offer(seed, 0);
  expect_whole(fetch(fetcher, seed, 0));
  for (const Fetch& each : hanging) EXPECT_FALSE(each.share.is_complete());
  release.set_value();
  for (const Fetch& each : hanging) expect_whole(each);
}

TEST_F(Nodes, AShareThatIsRemovedInMidTransferLeavesTheOthersAlone) {
  RunningNode seed(identity, {});
  RunningNode fetcher(identity, {});
  for (std::size_t number = 0; number < 40; number += 2) {
    const RunningNode::Share source = offer(seed, number);
    offer(seed, number + 1);
    const Fetch doomed = fetch(fetcher, seed, number);
    const Fetch kept = fetch(fetcher, seed, number + 1);
    std::this_thread::sleep_for(std::chrono::milliseconds(number / 2));
    number % 4 == 0 ? fetcher.remove(doomed.share) : seed.remove(source);
    expect_whole(kept);
  }
}

TEST_F(Nodes, FetchesTakeTurnsAndAStalledOneMakesWay) {
  RunningNode seed(identity, {});
  RunningNode fetcher(identity, {.memory_bytes = 32 << 20});
  std::vector<Fetch> stalled;
  {
    RunningNode mute(identity, {.up_limit = 1});
    for (std::size_t number = 1; number <= 2; ++number) {
      offer(mute, number);
      stalled.push_back(fetch(fetcher, mute, number));
    }
    ASSERT_TRUE(eventually([&] { return stores_opened == 4; }));
  }
  offer(seed, 0);
  expect_whole(fetch(fetcher, seed, 0));
  EXPECT_TRUE(eventually([&] { return stores_opened == 7; })) << "one store was closed, and opened again";
  for (std::size_t number = 1; number <= 2; ++number) {
    session::ShareSettings settings =
        settings_of(number, std::make_shared<HangingDisk>(content, Hangs::kNever, released));
    settings.manifest = manifest;
    settings.engine.holds_everything = true;
    settings.hints = {fetcher.address()};
    seed.add(std::move(settings));
  }
  for (const Fetch& each : stalled) expect_whole(each);
}

}  // namespace
}  // namespace freshet::test
