#include "tools/lab/pollute.hpp"

#include "core/util/random.hpp"
#include "daemon/base/text.hpp"

namespace freshet::lab {
namespace {

// The rest of the node is honest: it offers, mixes and seals these blocks as it would true ones. So every
// packet is well formed, and only the digest or the hash can tell.
class RandomBlocks final : public store::BlockStore {
 public:
  explicit RandomBlocks(std::size_t block_bytes) : block_bytes_(block_bytes) {}

  [[nodiscard]] Path scratch_folder() const override { return {}; }

  Payloads load(std::span<const BlockIndex> blocks, store::Use /*use*/) override {
    Rng rng = Rng::from_entropy();
    Payloads payloads(blocks.size());
    for (PayloadRef& payload : payloads) payload = copy_to_payload(rng.bytes(block_bytes_));
    return payloads;
  }

  void save(std::vector<store::Block> /*blocks*/) override { require(false, "a polluter takes nothing"); }

 private:
  std::size_t block_bytes_;
};

}  // namespace

void pollute(const PolluteOptions& options) {
  const share::Link link = share::parse_link(options.link);
  tools::Peer peer(options.peer);
  node::ShareSettings settings{.ticket = link.ticket, .hints = link.hints, .holds_everything = true};
  settings.open_store = [](const share::Manifest& manifest, Backend& /*backend*/,
                           const std::stop_token& /*stop*/) {
    return node::OpenedStore{std::make_unique<RandomBlocks>(manifest.geometry().block_bytes())};
  };
  settings.on_complete = [&] {
    const std::string address = peer.node().listener().text();
    tools::print_line(
        options.peer.json
            ? tools::JsonLine("polluting", {{"node", peer.id().hex()}, {"address", address}}).dump()
            : concat("polluting from ", address, " as ", peer.id().hex()));
  };
  peer.run(std::move(settings), [&](const node::ShareStatus& status) {
    peer.reporter().progress(status, status.verified);
    return true;
  });
  peer.reporter().progress(peer.status(), true, true);
}

}  // namespace freshet::lab
