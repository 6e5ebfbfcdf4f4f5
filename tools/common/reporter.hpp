#pragma once

#include "daemon/node/share_settings.hpp"
#include "tools/common/json_line.hpp"
#include "tools/common/progress_bar.hpp"

namespace freshet::tools {

// What a peer tells its user: events on stdout under --json, and otherwise a progress bar on stderr.
class Reporter {
 public:
  explicit Reporter(bool json) : json_(json) {}

  void hashing(std::uint64_t done, std::uint64_t total);
  void link(const std::string& text, const NodeId& node, std::string_view backend);
  // May be called often; it limits its own rate unless this is the last time.
  void progress(const node::ShareStatus& status, bool serving, bool last = false);
  void banned(const NodeId& node, const std::string& reason) const;
  void complete(const Path& path, const node::ShareStatus& status, std::string_view backend);

 private:
  bool is_due(Instant now);

  bool json_;
  Instant started_ = Clock::now();
  Instant next_report_{};
  RateMeter rate_;
  StatusLine line_;
};

}  // namespace freshet::tools
