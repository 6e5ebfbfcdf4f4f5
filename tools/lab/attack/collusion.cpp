#include "tools/lab/attack/collusion.hpp"

#include "daemon/base/text.hpp"

namespace freshet::lab {
namespace {

constexpr std::uint32_t kFalseCredit = 1000;  // Packets; more than a seed believes of one message.

}  // namespace

bool Collusion::is_ally(const NodeId& node) const { return allies && std::ranges::count(*allies, node) > 0; }

void Collusion::amend(protocol::Control& message, bool is_to_seed) const {
  if (auto* list = std::get_if<protocol::PeerList>(&message); list != nullptr && uses(Tactic::kSurround))
    std::erase_if(*list, [this](const protocol::ListedPeer& peer) { return !is_ally(peer.name.node); });
  auto* update = std::get_if<protocol::Update>(&message);
  if (update == nullptr) return;
  if (update->state && uses(Tactic::kZones)) update->state->imports = true;
  if (!is_to_seed || !uses(Tactic::kVouch)) return;
  update->credits.clear();
  for (const NodeId& ally : std::span(*allies).last(std::min(allies->size(), protocol::kMaxCredits)))
    update->credits.push_back({protocol::tag_of(ally), kFalseCredit});
}

std::string false_zone(std::size_t rank, const std::string& seed_zone) {
  return rank % 2 == 0 ? seed_zone : fmt::format("false-{}", rank);
}

}  // namespace freshet::lab
