#include "tests/daemon/web/example_status.hpp"

namespace freshet::test {
namespace {

void describe_node(proto::Node& node) {
  node.set_id("\xab\xcd");
  node.set_version("1.2.3");
  node.set_zone("rack-7");
  node.mutable_traffic()->set_bytes_received_across_zones(150);
  node.mutable_traffic()->set_bytes_sent_across_zones(5);
  node.set_backend("cpu");
  node.set_uptime_seconds(61.5);
  node.set_cpu_seconds(2.25);
  node.set_resident_bytes(30'000'000);
  node.set_memory_budget_bytes(500'000'000);
  node.set_open_descriptors(17);
  node.mutable_traffic()->set_bytes_received(400);
  node.mutable_traffic()->set_bytes_sent(UINT64_MAX);
  proto::Node::Work& work = *node.add_work();
  work.set_service("hash");
  work.set_on_cpu(5);
  work.set_on_gpu(6);
}

void describe_seed(proto::Share& share) {
  share.set_number(1);
  share.set_content_id("\x01\x02");
  share.set_name("disk.img");
  share.set_is_origin(true);
  share.set_state(proto::Share::SEEDING);
  share.set_bytes(1000);
  share.set_total_bytes(1000);
  share.set_receiver_count(2);
  share.set_whole_receiver_count(1);
  for (const std::uint64_t bytes : {250, 1000}) {
    proto::Share::Receiver& receiver = *share.add_receivers();
    receiver.set_bytes(bytes);
    receiver.set_is_whole(bytes == 1000);
    receiver.set_is_slowest(bytes == 250);
  }
}

void describe_fetch(proto::Share& share) {
  share.set_number(7);
  share.set_content_id("\x03\x04");
  share.set_name("<b>\"}\\ 1\n\xff é");
  share.set_state(proto::Share::FETCHING);
  share.set_bytes(300);
  share.set_total_bytes(2000);
  share.mutable_traffic()->set_bytes_received(400);
  share.mutable_traffic()->set_bytes_sent(90);
  proto::Share::Packets& packets = *share.mutable_packets();
  packets.set_received(16);
  packets.set_coded(15);
  packets.set_useless(14);
  packets.set_rejected(13);
  packets.set_sent(12);
  packets.set_offers_refused(11);
  share.set_peer_count(1);
  share.add_peers()->set_address("192.0.2.1:7");
  share.set_ban_count(1);
  share.add_bans()->set_reason("sent a polluted packet");
  share.mutable_map()->set_cells("\xff\x40");
}

}  // namespace

proto::Status example_status() {
  proto::Status status;
  describe_node(*status.mutable_node());
  describe_seed(*status.add_shares());
  describe_fetch(*status.add_shares());
  return status;
}

}  // namespace freshet::test
