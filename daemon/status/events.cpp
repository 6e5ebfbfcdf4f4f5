#include "daemon/status/events.hpp"

#include <cmath>

#include "core/util/bytes.hpp"
#include "daemon/base/text.hpp"

namespace freshet::status {
namespace {

std::string hex(const std::string& bytes) { return to_hex(bytes_of(bytes)); }
double in_milliseconds(double seconds) { return std::round(seconds * 1e3) / 1e3; }

JsonLine with_traffic(std::string event, JsonLine::Fields fields, const proto::Traffic& traffic) {
  fields.insert(fields.end(), {{"bytes_received", traffic.bytes_received()},
                               {"bytes_sent", traffic.bytes_sent()},
                               {"bytes_received_across_zones", traffic.bytes_received_across_zones()},
                               {"bytes_sent_across_zones", traffic.bytes_sent_across_zones()},
                               {"down_rate", std::round(traffic.down_rate())},
                               {"up_rate", std::round(traffic.up_rate())}});
  return JsonLine(std::move(event), std::move(fields));
}

double in_millionths(double share) { return std::round(share * 1e6) / 1e6; }

template <class Peer>
void add_listener_fields(const Peer& peer, JsonLine::Fields& fields) {
  if (peer.has_multicast_loss()) fields.emplace_back("multicast_loss", in_millionths(peer.multicast_loss()));
}

JsonLine receiver_event(const proto::Share& share, const proto::Share::Receiver& receiver) {
  JsonLine::Fields fields{{"share", share.number()},
                          {"peer", hex(receiver.node())},
                          {"address", receiver.address()},
                          {"host", receiver.host()},
                          {"release", receiver.release()},
                          {"problem", receiver.problem()},
                          {"bytes", receiver.bytes()},
                          {"whole", receiver.is_whole()},
                          {"seconds_since_heard", in_milliseconds(receiver.seconds_since_heard())},
                          {"slowest", receiver.is_slowest()},
                          {"left", receiver.has_left()}};
  add_listener_fields(receiver, fields);
  return JsonLine("receiver", std::move(fields));
}

JsonLine map_event(const proto::Share& share) {
  const proto::Share::Map& map = share.map();
  return JsonLine("map", {{"share", share.number()},
                          {"cells", hex(map.cells())},
                          {"generations", std::uint64_t{map.generations()}},
                          {"generations_per_cell", std::uint64_t{map.generations_per_cell()}},
                          {"generation_blocks", std::uint64_t{map.generation_blocks()}}});
}

}  // namespace

const char* state_name(proto::Share::State state) {
  constexpr std::array kNames{"unknown", "hashing", "checking", "fetching",
                              "waiting", "seeding", "paused",   "failed"};
  static_assert(kNames.size() == proto::Share::State_ARRAYSIZE);
  return kNames.at(proto::Share::State_IsValid(state) ? state : proto::Share::STATE_UNKNOWN);
}

const char* hook_state_name(proto::Share::HookState state) {
  constexpr std::array kNames{"none", "pending", "running", "done", "failed"};
  static_assert(kNames.size() == proto::Share::HookState_ARRAYSIZE);
  return proto::Share::HookState_IsValid(state) ? kNames.at(state) : "unknown";
}

proto::Multicast to_proto(const MulticastStatus& status) {
  proto::Multicast multicast;
  multicast.set_is_sender(status.is_sender);
  if (status.group) multicast.set_group(status.group->text());
  multicast.set_bytes(status.bytes);
  multicast.set_rate(status.bytes_per_second);
  multicast.set_loss(status.loss);
  multicast.set_repair_bytes(status.repair_bytes);
  multicast.set_listeners(static_cast<std::uint32_t>(status.listeners));
  return multicast;
}

void add_multicast_fields(const proto::Multicast& multicast, JsonLine::Fields& fields) {
  fields.insert(fields.end(), {{"multicast_group", multicast.group()},
                               {"multicast_bytes", multicast.bytes()},
                               {"multicast_rate", std::round(multicast.rate())},
                               {"multicast_loss", in_millionths(multicast.loss())}});
  if (!multicast.is_sender()) return;
  fields.insert(fields.end(), {{"multicast_repair_bytes", multicast.repair_bytes()},
                               {"multicast_listeners", std::uint64_t{multicast.listeners()}}});
}

JsonLine node_event(const proto::Node& node) {
  JsonLine::Fields fields{{"node", hex(node.id())},
                          {"version", node.version()},
                          {"listen", node.listen()},
                          {"zone", node.zone()},
                          {"backend", node.backend()},
                          {"discovery", node.discovery()},
                          {"uptime_seconds", in_milliseconds(node.uptime_seconds())},
                          {"cpu_seconds", in_milliseconds(node.cpu_seconds())},
                          {"resident_bytes", node.resident_bytes()},
                          {"memory_budget_bytes", node.memory_budget_bytes()},
                          {"open_descriptors", node.open_descriptors()}};
  if (const proto::Node::Hub& hub = node.hub(); node.has_hub()) {
    fields.insert(fields.end(), {{"hub_mirror", hub.mirror()},
                                 {"hub_bytes_from_origin", hub.bytes_from_origin()},
                                 {"hub_bytes_from_peers", hub.bytes_from_peers()},
                                 {"hub_bytes_served", hub.bytes_served()},
                                 {"hub_store_bytes", hub.store_bytes()},
                                 {"hub_store_limit_bytes", hub.store_limit_bytes()},
                                 {"fleet_peers", std::uint64_t{hub.fleet_peers()}}});
  }
  for (const proto::Node::Work& work : node.work()) {
    fields.emplace_back(work.service() + "_cpu", work.on_cpu());
    fields.emplace_back(work.service() + "_gpu", work.on_gpu());
  }
  return with_traffic("node", std::move(fields), node.traffic());
}

JsonLine share_event(const proto::Share& share, std::string event) {
  JsonLine::Fields fields{{"share", share.number()}, {"id", hex(share.content_id())}};
  add_name(fields, "name", share.name());
  add_name(fields, "path", share.path());
  const proto::Share::Packets& packets = share.packets();
  fields.insert(fields.end(),
                {{"origin", share.is_origin()},
                 {"state", state_name(share.state())},
                 {"problem", share.problem()},
                 {"channel", share.channel()},
                 {"release", share.release()},
                 {"current_release", share.current_release()},
                 {"on_complete", hook_state_name(share.hook_state())},
                 {"bytes", share.bytes()},
                 {"total_bytes", share.total_bytes()},
                 {"bytes_found", share.bytes_found()},
                 {"seconds", in_milliseconds(share.seconds())},
                 {"seconds_without_progress", in_milliseconds(share.seconds_without_progress())},
                 {"peers", std::uint64_t{share.peer_count()}},
                 {"receivers", std::uint64_t{share.receiver_count()}},
                 {"receivers_whole", std::uint64_t{share.whole_receiver_count()}},
                 {"bans", std::uint64_t{share.ban_count()}},
                 {"packets_received", packets.received()},
                 {"packets_coded", packets.coded()},
                 {"packets_useless", packets.useless()},
                 {"packets_rejected", packets.rejected()},
                 {"packets_sent", packets.sent()},
                 {"offers_refused", packets.offers_refused()}});
  if (share.has_multicast()) add_multicast_fields(share.multicast(), fields);
  return with_traffic(std::move(event), std::move(fields), share.traffic());
}

std::vector<JsonLine> peer_events(const proto::Share& share) {
  std::vector<JsonLine> events;
  for (const proto::Share::Peer& peer : share.peers()) {
    JsonLine::Fields fields{{"share", share.number()},
                            {"peer", hex(peer.node())},
                            {"address", peer.address()},
                            {"zone", peer.zone()},
                            {"bytes", peer.bytes()}};
    add_listener_fields(peer, fields);
    events.push_back(with_traffic("peer", std::move(fields), peer.traffic()));
  }
  for (const proto::Ban& ban : share.bans()) {
    events.push_back(JsonLine("ban", {{"share", share.number()},
                                      {"peer", hex(ban.node())},
                                      {"address", ban.address()},
                                      {"reason", ban.reason()},
                                      {"unix_seconds", ban.unix_seconds()}}));
  }
  return events;
}

std::vector<JsonLine> status_events(const proto::Status& status) {
  std::vector<JsonLine> events{node_event(status.node())};
  for (const proto::Share& share : status.shares()) {
    events.push_back(share_event(share));
    if (share.has_map()) events.push_back(map_event(share));
    for (const proto::Share::Receiver& receiver : share.receivers())
      events.push_back(receiver_event(share, receiver));
    std::ranges::move(peer_events(share), std::back_inserter(events));
  }
  return events;
}

}  // namespace freshet::status
