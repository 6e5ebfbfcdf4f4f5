// Releases and reports in swarms of simulated machines that find each other from one hint.
#include <gtest/gtest.h>

#include "daemon/session/channel_session.hpp"
#include "daemon/session/session.hpp"
#include "tests/daemon/test_share.hpp"
#include "tools/lab/sim/machine.hpp"

namespace freshet::test {
namespace {

using namespace std::chrono_literals;

class Fleet : public testing::Test {
 protected:
  struct Node {
    std::unique_ptr<lab::Machine> machine;
    std::unique_ptr<session::ChannelSession> channel;
    std::unique_ptr<session::Session> share;
    std::vector<std::uint64_t> heard;
  };

  Node& add_node(std::string zone = {}) {
    lab::Port& port = world.ports.emplace_back(world.timeline, lab::LinkRates{1.25e8, 1.25e8});
    return nodes.emplace_back(Node{std::make_unique<lab::Machine>(world, port, std::move(zone))});
  }

  [[nodiscard]] static manifest::Release release_of(const manifest::ChannelKey& signer,
                                                    std::uint64_t sequence) {
    return manifest::Release::verify(signer.sign({"prod", sequence}), signer.link().channel.value());
  }

  void join(Node& node, const Node* hint, std::optional<manifest::Release> latest = {}) {
    session::ChannelSettings settings{key.link(), std::move(latest), hint == nullptr};
    settings.on_release = [&node](const manifest::Release& release) {
      node.heard.push_back(release.sequence());
    };
    if (hint != nullptr) {
      settings.link.hints = {hint->machine->listener().host_port()};
      settings.own_rollout = [&node] {
        return protocol::Rollout{node.heard.empty() ? 0 : node.heard.back()};
      };
    }
    node.channel = std::make_unique<session::ChannelSession>(*node.machine, std::move(settings));
  }

  void run_for(Duration time) { world.timeline.run_until(world.timeline.now() + time); }

  static std::size_t followers_at(const Node& publisher, std::uint64_t release) {
    return std::ranges::count(publisher.channel->followers(), release,
                              [](const auto& entry) { return entry.second.progress.rollout->release; });
  }

  const manifest::ChannelKey key{{1}, "prod"};
  lab::World world{1, 200us};
  std::deque<Node> nodes;
};

TEST_F(Fleet, AThousandFollowersInRacksHearOfAReleaseAndReportIt) {
  Node& publisher = add_node("0");
  join(publisher, nullptr, release_of(key, 1));
  for (int i = 0; i < 1000; ++i) join(add_node(std::to_string(i % 25)), &publisher);
  run_for(10s);
  EXPECT_EQ(followers_at(publisher, 1), 1000U);
  publisher.channel->announce(release_of(key, 2));
  run_for(500ms);
  EXPECT_EQ(std::ranges::count(nodes, std::vector<std::uint64_t>{1, 2}, &Node::heard), 1000);
  run_for(4s);
  EXPECT_EQ(followers_at(publisher, 2), 1000U);
}

TEST_F(Fleet, AFollowerThatWasOffLearnsFromAnotherAndTeachesItNothingOlder) {
  Node& publisher = add_node();
  Node& awake = add_node();
  Node& late = add_node();
  join(publisher, nullptr, release_of(key, 5));
  join(awake, &publisher);
  run_for(1s);
  publisher.channel.reset();
  join(late, &awake, release_of(key, 4));
  run_for(500ms);
  late.channel->announce(release_of(key, 5));
  late.channel->announce(release_of(key, 3));
  run_for(1s);
  EXPECT_EQ(late.heard, std::vector<std::uint64_t>{5});
  EXPECT_EQ(awake.heard, std::vector<std::uint64_t>{5});
  EXPECT_FALSE(late.channel->reaches_publisher());
}

TEST_F(Fleet, AForgedReleaseGoesNowhere) {
  Node& publisher = add_node();
  Node& honest = add_node();
  Node& forger = add_node();
  join(publisher, nullptr, release_of(key, 1));
  join(honest, &publisher);
  join(forger, &honest, release_of(manifest::ChannelKey({2}, "prod"), 9));
  run_for(3s);
  publisher.channel->announce(release_of(key, 2));
  run_for(1s);
  EXPECT_EQ(honest.heard, (std::vector<std::uint64_t>{1, 2}));
  EXPECT_TRUE(publisher.heard.empty());
}

TEST_F(Fleet, AFollowerThatHasGoneFallsSilent) {
  Node& publisher = add_node();
  join(publisher, nullptr, release_of(key, 1));
  for (int i = 0; i < 2; ++i) join(add_node(), &publisher);
  run_for(2s);
  nodes[2].channel.reset();
  run_for(31s);
  for (const std::size_t i : {1, 2})
    EXPECT_EQ(
        publisher.channel->followers().at(nodes[i].machine->name().node).is_silent(world.timeline.now()),
        i == 2);
}

TEST_F(Fleet, ASeedHearsOfAThousandReceiversInRacks) {
  const Bytes content = Rng(1).bytes(31);
  const auto manifest = manifest::Manifest::whole(publish_bytes(content, small_blocks(1, 1)));
  for (int i = 0; i <= 1000; ++i) {
    Node& node = add_node(std::to_string(i % 25));
    session::ShareSettings settings{
        .ticket = {manifest->content_id()}, .manifest = manifest, .engine = {.holds_everything = i == 0}};
    if (i == 0) settings.receivers.emplace();
    if (i > 0) settings.hints = {nodes.front().machine->listener().host_port()};
    settings.open_store = [stream = std::make_shared<MemoryStream>(i == 0 ? content : Bytes(content.size()))](
                              const manifest::Manifest& opened, Backend& backend,
                              const std::stop_token& /*stop*/) {
      return session::OpenedStore{storage::open_block_store(opened, stream, backend, 0)};
    };
    settings.on_complete = [] {};
    settings.on_failure = [](const Error& error) { ADD_FAILURE() << error.what(); };
    node.share = std::make_unique<session::Session>(*node.machine, std::move(settings));
  }
  run_for(12s);
  EXPECT_EQ(std::ranges::count(nodes.front().share->receivers(), true, &status::ReceiverStatus::is_whole),
            1000);
}

}  // namespace
}  // namespace freshet::test
