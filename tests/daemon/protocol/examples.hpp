// One of each control message, with every field in use.
#pragma once

#include "daemon/protocol/wire.hpp"

namespace freshet::test {

inline std::vector<protocol::Control> example_messages() {
  const protocol::Update update{
      {{OfferId{5}, true}, {OfferId{6}, false}},
      {OfferId{3}},
      {{Generation{2}, 3, BlockMask{0x101}, true, true, 1, BlockMask{0x100}}},
      {{Generation{0}, 2}},
      9,
      true,
      true,
      {{OfferId{0}, Generation{0}, protocol::SourceBlock{0}, protocol::OfferKind::kFirstCopy},
       {OfferId{1}, Generation{4}, VectorSeed{1, 2}, protocol::OfferKind::kSpare},
       {OfferId{2}, Generation{4}, Coefficients{Scalar::from_u64(0x10203), Scalar{}}}},
      4,
      std::chrono::milliseconds(5)};
  return {update,
          protocol::PartsHeld{3},
          protocol::PartRequest{0},
          protocol::Part{1, {0xaa}, {0xbb}},
          protocol::PeerRequest{},
          protocol::PeerList{{{{{7}}, 8}, {{0x20, 0x01}, 7441}}},
          protocol::ChangedFiles{{1, 300}},
          protocol::WatchRequest{},
          protocol::ProgressReport{{{{7}}, {{0x20, 0x01}, 7441}, 300}},
          protocol::Update{.offers = {{OfferId{1}, Generation{2}, Coefficients{Scalar::from_u64(1)},
                                       protocol::OfferKind::kDeposit}},
                           .thanks = {0x04030201},
                           .wants_confirmations = true,
                           .stored_offers = {OfferId{7}},
                           .stored_runs = {{Generation{3}, 2}}}};
}

}  // namespace freshet::test
