#include "tools/freshet/client.hpp"

#include "daemon/base/text.hpp"
#include "daemon/control/shares.hpp"
#include "daemon/control/socket.hpp"
#include "daemon/storage/state/machine_folders.hpp"

namespace freshet::tools {
namespace {

constexpr const char* kSystemStateFolder = "/var/lib/freshet";  // As in config/freshet.service.

std::vector<Path> default_folders() {
  Path root;
  try {
    root = storage::default_state_root();
  } catch (const Error&) {
    return {kSystemStateFolder};  // A boot script has no HOME.
  }
  // A daemon of an earlier version is in the root. Its socket answers only on its own machine.
  return {storage::find_machine_folder(root, storage::MachineFacts::of_this_machine(root)).value_or(root),
          kSystemStateFolder};
}

}  // namespace

Client::Client(const std::string& state_dir)
    : folders_(state_dir.empty() ? default_folders() : std::vector<Path>{state_dir}) {}

proto::Reply Client::ask(const proto::Request& request) {
  for (const Path& folder : folders_) {
    if (const std::optional<File> connection = control::connect_to(folder)) {
      folders_ = {Path(folder)};  // Later questions must not go to another daemon.
      return control::ask(*connection, request);
    }
  }
  throw Error(
      fmt::format("no daemon is running on {}; start one with `freshet daemon`, or name its --state-dir",
                  folders_.front().native()));
}

proto::Status Client::query(const std::string& share, bool with_details) {
  proto::Request request;
  request.mutable_query()->set_with_details(with_details);
  if (!share.empty()) *request.mutable_query()->mutable_share() = share_name(share);
  return ask(request).status();
}

proto::ShareName share_name(const std::string& text) {
  proto::ShareName name;
  name.set_text(text);
  try {
    if (!text.empty()) name.set_path(control::settled_path(text));
  } catch (const Error&) {
    name.clear_path();  // It may be a link, or a path that only the daemon can reach.
  }
  return name;
}

proto::ShareName share_name(const proto::Share& share) {
  proto::ShareName name;
  name.set_number(share.number());
  name.set_path(share.path());
  return name;
}

}  // namespace freshet::tools
