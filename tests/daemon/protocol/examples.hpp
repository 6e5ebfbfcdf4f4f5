// One of each control message, with every field in use.
#pragma once

#include "daemon/protocol/wire.hpp"

namespace freshet::test {

inline std::vector<protocol::Control> example_messages() {
  const protocol::Update update{
      .state = protocol::PeerState{9, true, true, true, true, true},
      .rejects = {RequestId{3}},
      .whole_runs = {{Generation{0}, 2}},
      .holdings = {{Generation{2}, 3, BlockMask{0x101}, true}},
      .declines = {OfferId{6}},
      .requests = {{RequestId{7}, Generation{1}, protocol::SourceBlock{0}},
                   {RequestId{8}, Generation{1}, protocol::SourceBlock{9}},
                   {RequestId{9}, Generation{1}, protocol::SourceBlock{2}},
                   {RequestId{10}, Generation{4}, VectorSeed{3}},
                   {RequestId{11}, Generation{4}, OfferId{5}}},
      .offers = {{OfferId{0}, Generation{0}, protocol::SourceBlock{0}},
                 {OfferId{1}, Generation{4}, VectorSeed{1, 2}},
                 {OfferId{2}, Generation{4}, Coefficients{Scalar::from_u64(0x10203), Scalar{}}}}};
  return {
      update,
      protocol::PartsHeld{3},
      protocol::PartRequest{0},
      protocol::Part{1, {0xaa}, {0xbb}},
      protocol::PeerRequest{},
      protocol::PeerList{{{{{7}}, 8}, {{0x20, 0x01}, 7441}, protocol::ZoneId{6}}},
      protocol::ChangedFiles{{1, 300}},
      protocol::WatchRequest{},
      protocol::ProgressReport{{{{7}}, {{0x20, 0x01}, 7441}, 300}},
      protocol::Update{
          .credits = {{0x04030201, 5}}, .stored_offers = {OfferId{7}}, .stored_runs = {{Generation{3}, 2}}},
      protocol::WatchRequest{3},
      protocol::ProgressReport{{.host = "h", .rollout = protocol::Rollout{1, 2, 3, 4, "p"}}},
      protocol::SignedRelease{{0xaa}},
      protocol::FleetMessage{{0xbb}},
      protocol::Update{.state = protocol::PeerState{.is_selective = true}},
      protocol::GroupInvite{{{3}, 45, true}, true, true},
      protocol::GroupReport{true, 9, 8, std::chrono::microseconds(7), std::chrono::microseconds(6), {{5, 4}}},
      protocol::ProgressReport{{.multicast_loss = 0.25}}};
}

}  // namespace freshet::test
