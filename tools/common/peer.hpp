// A process that is a peer: what seed, fetch, the daemon and the lab's attackers have in common.
#pragma once

#include "daemon/session/node.hpp"
#include "daemon/storage/state/state_folder.hpp"
#include "tools/common/options.hpp"
#include "tools/common/reporter.hpp"

namespace freshet::tools {

storage::StateFolder open_state_folder(const std::string& state_dir);

class Peer {
 public:
  explicit Peer(const PeerOptions& options);

  [[nodiscard]] const storage::StateFolder& state() const { return state_; }
  [[nodiscard]] const NodeId& id() const { return identity_.id(); }
  [[nodiscard]] session::Node& node() { return node_; }
  [[nodiscard]] const RoutedBackend& backend() const { return *backend_; }
  [[nodiscard]] Reporter& reporter() { return reporter_; }

  // Joins the swarm, and calls `keep_going` every so often until it returns false or a signal asks to stop.
  // Throws the Error that ends the share, if one does.
  void run(session::ShareSettings settings,
           const std::function<bool(const status::ShareStatus&)>& keep_going);

  // These are for callbacks of run.
  [[nodiscard]] status::ShareStatus status() const;
  [[nodiscard]] status::StallDiagnosis stall_diagnosis() const;
  [[nodiscard]] std::shared_ptr<const manifest::Manifest> whole_manifest() const;  // Or null.

 private:
  Instant started_ = Clock::now();
  storage::StateFolder state_;
  net::Identity identity_;
  std::unique_ptr<RoutedBackend> backend_;
  Reporter reporter_;
  session::Node node_;
  const session::Session* session_ = nullptr;
};

}  // namespace freshet::tools
