#pragma once

#include "daemon/base/ids.hpp"

namespace freshet {

// Counts bytes, and tells their recent rate without needing a timer.
class Meter {
 public:
  void add(Instant now, std::uint64_t bytes) {
    *this = aged(now);
    current_ += bytes;
    total_ += bytes;
  }

  [[nodiscard]] std::uint64_t total() const { return total_; }

  // Over this second of the clock and the last.
  [[nodiscard]] double bytes_per_second(Instant now) const {
    const Meter meter = aged(now);
    return static_cast<double>(meter.previous_ + meter.current_) / to_seconds(now - meter.started_ + kPeriod);
  }

 private:
  static constexpr Duration kPeriod = std::chrono::seconds(1);

  [[nodiscard]] Meter aged(Instant now) const {
    Meter meter = *this;
    if (const auto periods = (now - started_) / kPeriod; periods > 0) {
      meter.previous_ = periods == 1 ? current_ : 0;
      meter.current_ = 0;
      meter.started_ += periods * kPeriod;
    }
    return meter;
  }

  Instant started_{};
  std::uint64_t previous_ = 0;
  std::uint64_t current_ = 0;
  std::uint64_t total_ = 0;
};

struct Traffic {
  Meter received;
  Meter sent;
  std::uint64_t received_across_zones = 0;  // Of those bytes.
  std::uint64_t sent_across_zones = 0;
};

}  // namespace freshet
