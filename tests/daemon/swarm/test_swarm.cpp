#include "tests/daemon/swarm/test_swarm.hpp"

#include <gtest/gtest.h>

#include "daemon/base/log.hpp"
#include "tools/lab/attack/attacker.hpp"

namespace freshet::test {
namespace {

using namespace std::chrono_literals;

// A record is one byte long on these links.
constexpr lab::WireModel kPacketsOnly{0, 1, 0, 0, 0};
constexpr Duration kStep = 250us;

double packets_per_second(Duration packet_time) { return 1 / to_seconds(std::max(packet_time, Duration{1})); }

}  // namespace

class TestSwarm::Tap final : public lab::TappedConnection {
 public:
  Tap(net::ConnectionRef inner, std::shared_ptr<const lab::TapContext> context, TestSwarm& swarm, Peer& own)
      : TappedConnection(std::move(inner), std::move(context)),
        swarm_(swarm),
        own_(own),
        far_(swarm.peer_of(info().name.node)) {}

 private:
  void amend_outgoing(protocol::Control& message) override {
    auto* update = std::get_if<protocol::Update>(&message);
    if (update == nullptr) return;
    ++own_.messages_sent;
    if (!own_.settings.gives) {
      update->offers.clear();
      update->holdings.clear();
      update->whole_runs.clear();
    }
    if (own_.settings.rewrite) own_.settings.rewrite(*update);
  }

  void amend_incoming(protocol::Control& message) override {
    auto* heard = std::get_if<protocol::Update>(&message);
    if (heard == nullptr) return;
    protocol::Update& update = *heard;
    if (own_.settings.ignores_seeds && far_.settings.is_seed) update.offers.clear();
    if (!own_.settings.declines_offers) return;
    protocol::Update answer;
    for (const protocol::Offer& offer : update.offers) answer.declines.push_back(offer.id);
    update = {};
    inner().send_control(answer);
  }

  PayloadRef amend_payload(const Packet& packet, PayloadRef payload) override {
    if (!far_.settings.reads_payloads) return nullptr;
    if (own_.is_honest()) expect_true(packet, payload);
    far_.from_seeds += own_.settings.is_seed ? 1 : 0;
    own_.longest_queue = std::max(own_.longest_queue,
                                  own_.port->up.free_at() - own_.machine->now() + own_.settings.packet_time);
    return own_.settings.tamper ? own_.settings.tamper(payload) : payload;
  }

  // Judged by the content itself, not by any hash.
  void expect_true(const Packet& packet, const PayloadRef& payload) const {
    const Bytes& content = swarm_.content_;
    const Coefficients vector = full_vector(packet);
    const WordView words(payload->bytes(), geometry().block_words);
    for (std::size_t word = 0; word < words.size(); ++word) {
      ProductSum sum;
      for (std::size_t block = 0; block < vector.size(); ++block) {
        const std::size_t offset =
            geometry().offset_of(geometry().block(packet.generation, block)) + word * kSourceWordBytes;
        if (offset >= content.size()) continue;
        sum.add(vector[block],
                Scalar::from_bytes(&content[offset], std::min(kSourceWordBytes, content.size() - offset)));
      }
      ASSERT_EQ(words[word], sum.reduce()) << "an honest peer passed on a polluted packet";
    }
  }

  TestSwarm& swarm_;
  Peer& own_;
  Peer& far_;
};

TestSwarm::TestSwarm(Bytes content, manifest::EncodedManifest manifest, std::uint64_t seed,
                     const Network& network)
    : content_(std::move(content)),
      manifest_(manifest::Manifest::whole(std::move(manifest))),
      network_(network),
      world_(seed, network.delay) {
  log::set_level(log::Level::kSilent);
  world_.wire = kPacketsOnly;
  world_.allows_dialing = false;
  const double rate = packets_per_second(network.trunk_time);
  for (std::size_t rack = 0; rack < network.racks; ++rack)
    world_.ports.emplace_back(world_.timeline, lab::LinkRates{rate, rate});
}

TestSwarm::~TestSwarm() { log::set_level(log::Level::kWarning); }

TestSwarm::Peer& TestSwarm::peer_of(const NodeId& node) {
  return *std::ranges::find(peers_, node, [](const Peer& peer) { return peer.machine->name().node; });
}

std::shared_ptr<MemoryStream> TestSwarm::stream_for(const PeerSettings& settings) const {
  auto stream = std::make_shared<MemoryStream>(settings.is_seed ? content_ : Bytes(content_.size()));
  for (std::uint64_t index = 0; index < geometry().blocks(); ++index) {
    if (const BlockIndex block{index}; settings.found.contains(block)) {
      const std::uint64_t offset = geometry().offset_of(block);
      stream->write(offset, std::array{ByteView(content_).subspan(offset, geometry().bytes_in(block))});
    }
  }
  return stream;
}

session::ShareSettings TestSwarm::settings_for(Peer& peer, std::size_t share) {
  const PeerSettings& own = peer.settings;
  session::ShareSettings settings{.ticket = {manifest_->content_id(), {static_cast<std::uint8_t>(share)}},
                                  .manifest = manifest_,
                                  .engine = {.coding = own.coding,
                                             .holds_everything = own.is_seed,
                                             .losses_to_survive = own.losses_to_survive},
                                  .verify = own.verify};
  settings.open_store = [&own, stream = peer.streams.emplace_back(stream_for(own))](
                            const manifest::Manifest& manifest, Backend& backend,
                            const std::stop_token& /*stop*/) {
    return session::OpenedStore{
        storage::open_block_store(own.store_manifest != nullptr ? *own.store_manifest : manifest, stream,
                                  backend, 0),
        own.found};
  };
  settings.check = [&peer](dataplane::PacketWork& work, const swarm::Check& batch) {
    const std::vector<Verdict> verdicts = work.check(batch);
    for (std::size_t i = 0; i < verdicts.size(); ++i) {
      if (verdicts[i] == Verdict::kGood) peer.kept.push_back(batch.packets[i]);
    }
    return verdicts;
  };
  settings.on_ban = [this, &peer](const session::Ban& ban) {
    const Peer& banned = peer_of(ban.node);
    EXPECT_EQ(ban.address.text(), banned.machine->listener().text());
    peer.banned.insert(banned.index);
  };
  settings.on_complete = [this, &peer] {
    if (++peer.shares_finished == network_.shares)
      peer.finished = peer.machine->now() - lab::Timeline::kStart;
  };
  settings.on_failure = [&peer](const Error& error) { peer.failure = error.what(); };
  if (own.attack)
    lab::make_attacker(
        settings, *own.attack, [&peer] { return peer.machine->now(); }, Rng(world_.rng.next()));
  settings.wrap_connection = [this, &peer, wrap = settings.wrap_connection,
                              context = lab::watch_store(settings)](net::ConnectionRef inner) {
    const auto tap = std::make_shared<Tap>(std::move(inner), context, *this, peer);
    peer.connections.push_back(tap);
    return wrap(tap);
  };
  return settings;
}

TestSwarm::Peer& TestSwarm::add(PeerSettings settings) {
  lab::Port& port = world_.ports.emplace_back(
      world_.timeline,
      lab::LinkRates{packets_per_second(settings.packet_time), packets_per_second(settings.receive_time)},
      &world_.ports.at(settings.rack));
  auto machine = std::make_unique<lab::Machine>(world_, port, settings.zone);
  if (settings.up_limit) machine->limits().up.emplace(machine->now(), *settings.up_limit);
  if (settings.down_limit) machine->limits().down.emplace(machine->now(), *settings.down_limit);
  Peer& peer = peers_.emplace_back(Peer{peers_.size(), std::move(settings), &port, std::move(machine)});
  for (std::size_t share = 0; share < network_.shares; ++share) {
    peer.sessions.push_back(std::make_unique<session::Session>(*peer.machine, settings_for(peer, share)));
    session::PacketMemory memory;
    memory.coded_bytes = peer.settings.coded_bytes;
    memory.cache_bytes = 0;
    peer.sessions.back()->set_memory(memory);
  }
  return peer;
}

void TestSwarm::connect_all() {
  for (std::size_t i = 0; i < peers_.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) connect(peers_[i], peers_[j]);
  }
}

void TestSwarm::disconnect(Peer& one, Peer& other) {
  for (const auto& [near, far] : {std::pair(&one, &other), std::pair(&other, &one)}) {
    for (const auto& connection : near->connections) {
      const auto tap = connection.lock();
      if (tap && tap->info().name == far->machine->name()) tap->cut();
    }
  }
}

void TestSwarm::isolate(Peer& peer) {
  for (Peer& other : peers_) disconnect(peer, other);
}

void TestSwarm::freeze(Peer& peer, std::optional<Duration> time) {
  peer.is_lost |= !time;
  peer.port->frozen_until = std::max(peer.port->frozen_until, world_.timeline.now() + time.value_or(1000h));
}

bool TestSwarm::run_until(const std::function<bool()>& done, Duration most) {
  for (const Duration end = elapsed() + most; !done(); run_for(kStep)) {
    if (elapsed() >= end) return false;
  }
  return true;
}

bool TestSwarm::run_to_the_end(Duration most) {
  const auto is_done = [](const Peer& peer) { return peer.finished || !peer.is_honest() || peer.is_lost; };
  const auto is_right = [this](const Peer& peer) {
    return !peer.finished || peer.settings.is_seed || !peer.is_honest() ||
           std::ranges::all_of(peer.streams,
                               [this](const auto& stream) { return stream->bytes == content_; });
  };
  return run_until([&] { return std::ranges::all_of(peers_, is_done); }, most) &&
         std::ranges::all_of(peers_, is_right);
}

}  // namespace freshet::test
