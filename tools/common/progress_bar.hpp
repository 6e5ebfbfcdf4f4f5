#pragma once

#include <deque>
#include <string>

#include "daemon/base/ids.hpp"

namespace freshet::tools {

// Bytes a second, over the last few seconds.
class RateMeter {
 public:
  double update(Instant now, std::uint64_t bytes);

 private:
  std::deque<std::pair<Instant, std::uint64_t>> samples_;
};

// "[####----] 45% of 212.3 MB  310.2 MB/s  0:12 left  <details>", in at most `columns` characters.
std::string format_progress(std::uint64_t done, std::uint64_t total, double rate, std::string_view details,
                            std::size_t columns);

// One line of stderr that is redrawn in place. It stays silent unless stderr is a terminal.
class StatusLine {
 public:
  StatusLine() = default;
  StatusLine(const StatusLine&) = delete;
  StatusLine& operator=(const StatusLine&) = delete;
  ~StatusLine() { clear(); }

  [[nodiscard]] static std::size_t columns();
  void show(std::string_view text);
  void clear();

 private:
  bool shown_ = false;
};

}  // namespace freshet::tools
