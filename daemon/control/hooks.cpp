#include "daemon/control/hooks.hpp"

#include "daemon/base/proto_bytes.hpp"
#include "daemon/session/completion_hook.hpp"

namespace freshet::control {

void Hooks::make_due(HostedShare& share) {
  if (!share.record.has_hook()) return;
  share.record.mutable_hook()->set_has_ended(false);
  share.record.mutable_hook()->clear_failure();
  ++share.hook_round;
}

void Hooks::run_if_due(HostedShare& share) {
  const proto::StoredShare::Channel& channel = share.record.channel();
  // A follower's command is for the release that it has switched to, even if a later one is on its way.
  const bool is_in_place =
      share.channel ? channel.current_sequence() > 0 && !share.waits_for_mount_since : share.is_whole();
  if (!share.record.has_hook() || share.record.hook().has_ended() || !is_in_place ||
      std::exchange(share.is_hook_running, true))
    return;
  const session::CompletionHook hook{
      share.record.hook().command(),
      share.shown_path(),
      share.channel ? to_digest(channel.current()) : share.link->ticket.content_id,
      share.channel ? channel.current_bytes() : share.record.total_bytes(),
      share.channel_name(),
      channel.current_sequence()};
  threads_.post([this, hook, number = share.number, round = share.hook_round] {
    const std::string failure = hook.run([this] { return stop_.stop_requested(); });
    if (!stop_.stop_requested())
      loop_.post([this, number, round, failure] { finish(number, round, failure); });
  });
}

void Hooks::finish(std::uint64_t number, std::uint64_t round, const std::string& failure) {
  HostedShare* share = shares_.find(number);
  if (share == nullptr) return;
  share->is_hook_running = false;
  if (round != share->hook_round || !share->record.has_hook()) return run_if_due(*share);
  share->record.mutable_hook()->set_has_ended(true);
  share->record.mutable_hook()->set_failure(failure);
  share->is_hook_unsaved = true;
  on_ended_(*share);
}

}  // namespace freshet::control
