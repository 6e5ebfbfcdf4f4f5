#include <set>

#include "daemon/base/proto_bytes.hpp"
#include "daemon/base/text.hpp"
#include "daemon/storage/download/leftovers.hpp"
#include "daemon/storage/download/partial_download.hpp"
#include "tools/common/table.hpp"
#include "tools/freshet/commands.hpp"
#include "tools/freshet/tables.hpp"

namespace freshet::tools {
namespace {

// A share that is paused or queued holds no lock, and its daemon need not be running.
std::set<Path> targets_of_daemon(const storage::StateFolder& state) {
  std::set<Path> targets;
  for (const storage::ShareRecord& share : state.load_shares()) {
    targets.insert(real_path(
        parse<proto::StoredShare>(share.body, "a share's record cannot be read; name another --state-dir")
            .path()));
  }
  return targets;
}

}  // namespace

void show_partials(const PartialsOptions& options) {
  const storage::StateFolder state = open_state_folder(options.peer.state_dir);
  const std::set<Path> of_daemon = targets_of_daemon(state);
  std::vector<Row> rows{{"STATE", "ON DISK", "IDLE", "TARGET"}};
  for (const storage::Leftover& leftover : storage::find_leftovers(state)) {
    std::string fate = leftover.is_locked                    ? "running"
                       : of_daemon.contains(leftover.target) ? "daemon"
                                                             : "abandoned";
    const auto idle =
        static_cast<double>(std::max<std::time_t>(0, std::time(nullptr) - leftover.last_written));
    if (options.deletes && fate == "abandoned" && idle >= options.least_idle_seconds) {
      storage::PartialDownload::discard(leftover.target, leftover.place, state);
      fate = "deleted";
    }
    JsonLine::Fields fields{{"state", fate}, {"disk_bytes", leftover.disk_bytes}, {"idle_seconds", idle}};
    add_name(fields, "path", leftover.target);
    if (options.peer.json) JsonLine("partial", std::move(fields)).print();
    rows.push_back({fate, human_bytes(static_cast<double>(leftover.disk_bytes)), time_span(idle),
                    printable(leftover.target.native())});
  }
  if (options.peer.json) return;
  rows.size() == 1 ? print_line("no partial downloads") : print_table(rows);
}

}  // namespace freshet::tools
