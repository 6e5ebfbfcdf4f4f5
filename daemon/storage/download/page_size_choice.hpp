#pragma once

#include "daemon/base/ids.hpp"

namespace freshet::storage {

// Whether writes into a tmpfs are quicker with huge pages. On some processors they take a third of the time,
// and on others they only pay while plain writes would queue for one file. So both are timed. It has no clock
// of its own.
class PageSizeChoice {
 public:
  [[nodiscard]] bool wants_huge() const { return wants_huge_; }

  // The time includes any wait for other writers.
  void on_written(bool was_huge, std::size_t bytes, Duration time) {
    if (was_huge != wants_huge_) return;
    sample_time_ += time;
    sample_bytes_ += bytes;
    if (sample_bytes_ < kSampleBytes) return;
    const double measured = to_seconds(sample_time_) / static_cast<double>(sample_bytes_);
    double& known = was_huge ? huge_seconds_per_byte_ : small_seconds_per_byte_;
    known = known == 0 ? measured : (known + measured) / 2;
    sample_time_ = {};
    sample_bytes_ = 0;
    const bool is_probe = ++samples_ % kSamplesPerProbe == kFirstProbe;
    const bool is_huge_quicker =
        small_seconds_per_byte_ == 0 || huge_seconds_per_byte_ <= small_seconds_per_byte_;
    wants_huge_ = is_huge_quicker != is_probe;
  }

 private:
  static constexpr std::size_t kSampleBytes = std::size_t{32} << 20;
  // The slower size gets a sixteenth of the writes, but none while a transfer is starting.
  static constexpr unsigned kSamplesPerProbe = 16;
  static constexpr unsigned kFirstProbe = 4;

  bool wants_huge_ = true;
  double huge_seconds_per_byte_ = 0;
  double small_seconds_per_byte_ = 0;
  Duration sample_time_{};
  std::size_t sample_bytes_ = 0;
  unsigned samples_ = 0;
};

}  // namespace freshet::storage
