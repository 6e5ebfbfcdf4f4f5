#pragma once

#include <atomic>

#include "core/backend/cpu_backend.hpp"

namespace freshet::test {

// Folds as a GPU does, with a result that is not ready yet, and folds every few blocks of a small share.
class DeferringBackend : public CpuBackend {
 public:
  explicit DeferringBackend(std::size_t batch_bytes) : batch_bytes_(batch_bytes) {}

  [[nodiscard]] std::size_t record_batch_bytes() const override { return batch_bytes_; }

  Pending<Folded> fold(const FoldJob& job) override {
    return Pending<Folded>::until([this, job] {
      ++folds_finished;
      return CpuBackend::fold(job).get();
    });
  }

  std::atomic<std::size_t> folds_finished = 0;

 private:
  std::size_t batch_bytes_;
};

}  // namespace freshet::test
