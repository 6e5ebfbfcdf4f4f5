// `status --wait-for N`.
#include <thread>

#include "daemon/base/text.hpp"
#include "tools/common/stopwatch.hpp"
#include "tools/freshet/client.hpp"
#include "tools/freshet/control.hpp"
#include "tools/freshet/tables.hpp"

namespace freshet::tools {
namespace {

constexpr Duration kGatePollInterval = std::chrono::milliseconds(100);

// While a source is hashed or checked, its receivers may hold other content than it will turn out to have.
bool has_enough_receivers(const proto::Share& share, std::size_t wanted) {
  if (!share.is_origin()) {
    throw Error(
        fmt::format("share {} is a copy, and has no list of receivers; ask where it was added as a path",
                    share.number()));
  }
  // After a rollback, the followers have the content even if its source here has changed.
  if (share.state() == proto::Share::FAILED && !share.is_released()) throw Error(share.problem());
  if (share.state() == proto::Share::PAUSED)
    throw Error(fmt::format("the share is paused; `freshet resume {}` goes on with it", share.number()));
  return (share.is_released() || share.state() == proto::Share::SEEDING) &&
         share.whole_receiver_count() >= wanted;
}

}  // namespace

void wait_for_receivers(const ControlOptions& options) {
  if (options.share.empty()) throw Error("--wait-for needs a share; name one from `freshet list`");
  Stopwatch waited;
  const std::size_t wanted = *options.receivers_wanted;
  Client client(options.peer.state_dir);
  proto::Status status = client.query(options.share, true);
  proto::Request again;
  *again.mutable_query()->mutable_share() = share_name(status.shares(0));
  again.mutable_query()->set_with_details(true);
  const auto has_time = [&] {
    return options.wait_seconds <= 0 || to_seconds(waited.at_most(Duration::max())) < options.wait_seconds;
  };
  while (!has_enough_receivers(status.shares(0), wanted) && has_time()) {
    std::this_thread::sleep_for(kGatePollInterval);
    status = client.ask(again).status();
  }
  print_status(options, status);
  if (!has_enough_receivers(status.shares(0), wanted))
    throw Error(fmt::format("{}; wait longer, or see `freshet status` on those that lag",
                            describe_shortfall(status.shares(0), wanted)));
}

}  // namespace freshet::tools
