#include "daemon/node/node.hpp"

#include "core/util/cpu_features.hpp"
#include "daemon/node/session.hpp"

namespace freshet::node {
namespace {

constexpr std::size_t kSignaturesPerBatch = 256;

// One more than the cores, as a worker may be waiting for the disk or the card. The cap is there
// because each one adds to the memory in flight.
unsigned workers_wanted() { return std::min(usable_cores() + 1, 8U); }

class LoopAlarm final : public Alarm {
 public:
  LoopAlarm(net::EventLoop& loop, Host::Task handler) : timer_(loop, std::move(handler)) {}

  void wake_by(Instant deadline) override { timer_.wake_by(deadline); }
  void wake_soon() override { timer_.wake_soon(); }

 private:
  net::Timer timer_;
};

}  // namespace

Node::Node(const net::Identity& identity, const std::optional<Endpoint>& listen, Backend& backend)
    : backend_(backend),
      workers_(workers_wanted()),
      jobs_(*this, [](const Error& error) { throw error; }),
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

std::unique_ptr<Alarm> Node::make_alarm(Task handler) {
  return std::make_unique<LoopAlarm>(loop_, std::move(handler));
}

void Node::run(JobKind /*kind*/, std::function<Task()> job) {
  workers_.post([this, job = std::move(job)] { loop_.post(job()); });
}

const Session& Node::add_share(ShareSettings settings) {
  return *sessions_.emplace_back(std::make_unique<Session>(*this, std::move(settings)));
}

}  // namespace freshet::node
