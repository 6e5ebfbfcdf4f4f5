#include "daemon/node/node.hpp"

#include "core/util/cpu_features.hpp"
#include "daemon/node/session.hpp"

namespace freshet::node {
namespace {

// One more than the cores, as a worker may be waiting for the disk or the card. The cap is there
// because each one adds to the memory in flight.
unsigned worker_count() { return std::min(usable_cores() + 1, 8U); }

}  // namespace

Node::Node(const net::Identity& identity, const std::optional<Endpoint>& listen,
           std::unique_ptr<Backend> backend)
    : backend_(std::move(backend)),
      transport_(loop_, identity, listen),
      workers_(std::make_unique<WorkerPool>(worker_count())) {}

Node::~Node() = default;

const Session& Node::add_share(ShareSettings settings) {
  return *sessions_.emplace_back(
      std::make_unique<Session>(loop_, transport_, *workers_, *backend_, std::move(settings)));
}

}  // namespace freshet::node
