#pragma once

#include "daemon/base/json_line.hpp"
#include "daemon/session/share_settings.hpp"
#include "daemon/status/stall_diagnosis.hpp"
#include "gpu/routed_backend.hpp"
#include "tools/common/progress_bar.hpp"

namespace freshet::tools {

// What a peer tells its user: events on stdout under --json, and otherwise a progress bar on stderr.
// Nothing here waits for the reader.
class Reporter {
 public:
  Reporter(bool json, Instant started, const RoutedBackend& backend)
      : json_(json), started_(started), backend_(backend) {}

  void clear() { line_.clear(); }
  void hashing(std::uint64_t done, std::uint64_t total);
  void link(const std::string& text, const NodeId& node);
  // May be called often; it limits its own rate unless this is the last time.
  void progress(const status::ShareStatus& status, bool serving, bool last = false);
  void waiting(const status::StallDiagnosis& stall_diagnosis);
  // Of a seed that wants to leave. The first says, now and then, that it has too few neighbours.
  void keepers_wanted(std::size_t keepers, std::size_t losses);
  void safe(const status::ShareStatus& status, std::size_t losses);
  void banned(const NodeId& node, const std::string& reason) const;
  void complete(const Path& path, const status::ShareStatus& status);

 private:
  [[nodiscard]] double seconds_run() const;
  bool is_due(Instant now);
  [[nodiscard]] JsonLine with_counters(std::string event, JsonLine::Fields fields,
                                       const status::ShareStatus& status) const;

  bool json_;
  Instant started_;
  const RoutedBackend& backend_;
  Instant next_report_{};
  RateMeter rate_;
  StatusLine line_;
  std::optional<std::size_t> keepers_told_;
};

}  // namespace freshet::tools
