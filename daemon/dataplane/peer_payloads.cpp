#include "daemon/dataplane/peer_payloads.hpp"

namespace freshet::dataplane {
namespace {

void store(PacketWork& work, std::vector<storage::Block> blocks,
           std::span<PeerPayloads::Arrival* const> arrivals) {
  const std::vector<bool> matched = work.verify_and_store(blocks);
  std::vector<storage::Block> good;
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    if (matched[i]) good.push_back(std::move(blocks[i]));
  }
  const bool is_folded = work.fold(good);
  for (std::size_t i = 0; i < arrivals.size(); ++i) {
    arrivals[i]->digest_matched = matched[i];
    if (matched[i] && is_folded) arrivals[i]->payload.reset();
  }
}

}  // namespace

void PeerPayloads::expect(RequestId request, std::size_t payload_bytes, std::optional<BlockIndex> block) {
  const std::scoped_lock lock(mutex_);
  expected_[request] = {payload_bytes, block};
}

void PeerPayloads::forget(RequestId request) {
  const std::scoped_lock lock(mutex_);
  expected_.erase(request);
}

void PeerPayloads::on_record_start(RequestId request, std::size_t payload_bytes) {
  const std::scoped_lock lock(mutex_);
  const auto found = expected_.find(request);
  validate(found != expected_.end() && !found->second.is_arriving, "a payload came that was not asked for");
  validate(payload_bytes == found->second.payload_bytes, "a payload has the wrong length");
  found->second.is_arriving = true;
}

std::function<void()> PeerPayloads::receive(std::vector<net::IncomingPacket> packets, bool may_use_disk) {
  std::vector<Arrival> arrivals;
  arrivals.reserve(packets.size());
  std::vector<storage::Block> blocks;
  std::vector<Arrival*> of_blocks;
  std::unique_lock lock(mutex_);
  for (auto& [request, payload] : packets) {
    Arrival& arrival = arrivals.emplace_back(Arrival{request, payload->size(), std::move(payload)});
    const auto expected = expected_.extract(request);
    if (expected.empty() || !expected.mapped().block) continue;
    blocks.push_back({*expected.mapped().block, arrival.payload});
    of_blocks.push_back(&arrival);
  }
  lock.unlock();

  std::optional<Error> failure;
  if (const auto work = work_.lock(); work && !blocks.empty() && may_use_disk && work->storage().is_local()) {
    ++storing_;
    try {
      within_memory([&] { store(*work, std::move(blocks), of_blocks); });
    } catch (const Error& error) {
      failure.emplace(error.what());
    }
    --storing_;
  }
  return [on_arrivals = on_arrivals_, arrivals = std::move(arrivals), failure]() mutable {
    (*on_arrivals)(std::move(arrivals), failure);
  };
}

// A block that fails is tried again on a worker, which can report why.
Payloads PeerPayloads::load(std::span<const BlockIndex> blocks) {
  try {
    if (const auto work = work_.lock(); work && work->storage().is_local()) return work->load(blocks);
  } catch (const Error&) {
    return Payloads(blocks.size());
  }
  return Payloads(blocks.size());
}

}  // namespace freshet::dataplane
