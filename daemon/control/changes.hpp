#pragma once

#include "daemon/control/channels.hpp"

namespace freshet::control {

// Carries out the requests that change a daemon's shares. Each is on disk before it is answered. For the
// admin thread's thread.
class Changes {
 public:
  // Without a download folder, a link is fetched into the client's own.
  Changes(storage::StateFolder state, Shares& shares, ShareManager& manager, Channels& channels,
          Path download_folder);

  // Throws Error, and has then changed nothing that it does not mention.
  proto::Reply apply(const proto::Request& request);

 private:
  using Number = std::uint64_t;

  Number seed(const proto::Request::Seed& request);
  void read_while_serving(Number number);
  Number fetch(const proto::Request::Fetch& request);
  Number fetch_known(const HostedShare& known, const proto::Request::Fetch& request,
                     const manifest::Link& link, const Path& reuse);
  Number follow(proto::StoredShare record, const manifest::Link& link);
  Number publish(const proto::Request::Publish& request);
  Number roll_back(const proto::ShareName& name);
  void set_hook(Number number, const std::string& command);
  Number add(proto::StoredShare record);
  Number pause(Number number);
  Number resume(Number number);
  Number restart(Number number, const std::function<void(HostedShare&)>& amend);
  Number replace_secret(Number number);
  Number unban(Number number, const std::string& digits);
  proto::Reply remove(Number number, bool delete_content);
  void require_no_overlap(const HostedShare& share);
  void erase_content(const HostedShare& share);

  Number number_of(const proto::ShareName& name);
  // A copy, since the share itself belongs to the network thread. Empty if `find` gives null.
  std::optional<HostedShare> look_at(const std::function<HostedShare*()>& find);
  proto::Reply reply_with(Number number);

  storage::StateFolder state_;
  Shares& shares_;
  ShareManager& manager_;
  Channels& channels_;
  Path download_folder_;
};

}  // namespace freshet::control
