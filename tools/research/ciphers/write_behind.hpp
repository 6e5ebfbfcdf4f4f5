#pragma once

#include <future>

#include "core/coding/payload.hpp"
#include "tools/research/common/streams.hpp"

namespace freshet::crypt {

// Writes one batch on another thread, while the caller reads and computes the next.
class WriteBehind {
 public:
  struct Part {
    PayloadRef owner;
    ByteView bytes;
  };

  explicit WriteBehind(lab::OutputStream& output) : output_(output) {}

  // Waits for the batch before. Where no thread can start, that wait does the writing.
  void write(std::vector<Part> batch) {
    wait();
    batch_ = std::move(batch);
    writing_ = std::async(std::launch::async | std::launch::deferred, [this] {
      for (const Part& part : batch_) output_.write(part.bytes);
    });
  }

  // Throws what the writing threw.
  void wait() {
    if (writing_.valid()) writing_.get();
  }

 private:
  lab::OutputStream& output_;
  std::vector<Part> batch_;
  std::future<void> writing_;  // Last, so that it waits before the batch is freed.
};

}  // namespace freshet::crypt
