#include "daemon/dataplane/peer_payloads.hpp"

namespace freshet::dataplane {

// A batch, from its digests until its write.
struct PeerPayloads::Storing {
  Storing(std::atomic<int>& batches, std::shared_ptr<PacketWork> locked, std::vector<Arrival> all,
          std::vector<std::size_t> positions)
      : count(batches), work(std::move(locked)), arrivals(std::move(all)), of_blocks(std::move(positions)) {
    ++count;
  }
  Storing(const Storing&) = delete;
  Storing& operator=(const Storing&) = delete;
  ~Storing() { --count; }

  std::atomic<int>& count;
  std::shared_ptr<PacketWork> work;
  std::vector<Arrival> arrivals;
  std::vector<std::size_t> of_blocks;
  Pending<std::vector<bool>> matched{std::vector<bool>()};  // After the work, which it uses.
};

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

Pending<std::function<void()>> PeerPayloads::receive(std::vector<net::IncomingPacket> packets,
                                                     bool may_use_disk) {
  std::vector<Arrival> arrivals;
  arrivals.reserve(packets.size());
  std::vector<storage::Block> blocks;
  std::vector<std::size_t> of_blocks;
  std::unique_lock lock(mutex_);
  for (auto& [request, payload] : packets) {
    const auto expected = expected_.extract(request);
    if (!expected.empty() && expected.mapped().block) {
      blocks.push_back({*expected.mapped().block, payload});
      of_blocks.push_back(arrivals.size());
    }
    arrivals.push_back({request, payload->size(), std::move(payload)});
  }
  lock.unlock();

  std::shared_ptr<PacketWork> work = work_.lock();
  if (!work || blocks.empty() || !may_use_disk || !work->storage().is_local())
    return report(std::move(arrivals));
  return store(
      std::make_unique<Storing>(storing_, std::move(work), std::move(arrivals), std::move(of_blocks)),
      std::move(blocks));
}

Pending<std::function<void()>> PeerPayloads::store(std::unique_ptr<Storing> batch,
                                                   std::vector<storage::Block> blocks) {
  try {
    batch->matched = within_memory([&] { return batch->work->verify_fold_and_store(std::move(blocks)); });
  } catch (const Error& error) {
    return report(std::move(batch->arrivals), Error(error.what()));
  }
  const bool is_ready = batch->matched.is_ready();
  auto finish = [this, batch = std::move(batch)] {
    try {
      const std::vector<bool> matched = within_memory([&] { return std::move(batch->matched).get(); });
      for (std::size_t i = 0; i < matched.size(); ++i) {
        Arrival& arrival = batch->arrivals[batch->of_blocks[i]];
        arrival.digest_matched = matched[i];
        if (matched[i] && batch->work->can_fold()) arrival.payload.reset();
      }
    } catch (const Error& error) {
      return report(std::move(batch->arrivals), Error(error.what()));
    }
    return report(std::move(batch->arrivals));
  };
  return is_ready ? finish() : Pending<std::function<void()>>::until(std::move(finish));
}

std::function<void()> PeerPayloads::report(std::vector<Arrival> arrivals,
                                           std::optional<Error> failure) const {
  return [on_arrivals = on_arrivals_, arrivals = std::move(arrivals),
          failure = std::move(failure)]() mutable { (*on_arrivals)(std::move(arrivals), failure); };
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
