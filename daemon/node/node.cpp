#include "daemon/node/node.hpp"

#include "core/util/cpu_features.hpp"
#include "daemon/node/session.hpp"

namespace freshet::node {
namespace {

constexpr std::size_t kSignaturesPerBatch = 256;

// One more than the cores, as a worker may be waiting for the disk or the card. The cap is there
// because each one adds to the memory in flight.
unsigned worker_count() { return std::min(usable_cores() + 1, 8U); }

}  // namespace

Node::Node(const net::Identity& identity, const std::optional<Endpoint>& listen, Backend& backend)
    : backend_(backend),
      workers_(worker_count()),
      jobs_(loop_, workers_, [](const Error& error) { throw error; }),
      signatures_(
          jobs_, kSignaturesPerBatch,
          [&backend](std::span<const Signature> signatures) {
            std::vector<PssJob> batch(signatures.size());
            std::ranges::transform(signatures, batch.begin(), &Signature::job);
            return backend.verify_pss(batch);
          },
          [this](const Signature& signature, bool valid) {
            signature.answer(valid);
            signatures_.dispatch();
          }),
      transport_(loop_, identity, listen, [this](PssJob job, std::function<void(bool)> answer) {
        signatures_.push({std::move(job), std::move(answer)});
        signatures_.dispatch();
      }) {}

Node::~Node() = default;

const Session& Node::add_share(ShareSettings settings) {
  return *sessions_.emplace_back(
      std::make_unique<Session>(loop_, transport_, workers_, backend_, limits_, std::move(settings)));
}

}  // namespace freshet::node
