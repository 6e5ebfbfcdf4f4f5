// The GPU under `auto`: open only while work repays it.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "core/backend/backend.hpp"
#include "gpu/demand.hpp"
#include "gpu/driver.hpp"

namespace freshet::gpu {

// After a failure. It is long because each attempt takes memory on a GPU that may be nearly full.
inline constexpr std::chrono::minutes kRetryBackoff{10};

// Thread-safe.
class OnDemandGpu {
 public:
  using Warn = std::function<void(const std::string&)>;
  using Now = std::function<TimePoint()>;

  struct EndLease {
    OnDemandGpu* gpu;
    void operator()(Backend* /*leased*/) const noexcept { --gpu->leases_; }
  };
  // Keeps the GPU open, for one batch. It is null if the GPU was closed.
  using Lease = std::unique_ptr<Backend, EndLease>;

  // Opens nothing. Throws NoGpu. `warn` is called at most once, from any thread.
  OnDemandGpu(std::unique_ptr<Driver> driver, Warn warn, Now now = std::chrono::steady_clock::now);

  // Starts a thread that calls poll() whenever it is due.
  void start();

  // Opens or releases the GPU if that is due, which takes up to a second or so.
  void poll();

  // False from a failure, or from finding the GPU reserved, until it next opens.
  [[nodiscard]] bool is_usable() const { return usable_; }

  // Never waits.
  Lease lease_if_open();

  // For a batch that a GPU finishes so much sooner. If the GPU is closed, only a batch that alone repays the
  // opening waits for it; the others run on the CPU meanwhile.
  Lease lease_for(double saved_seconds);
  // The same, but no batch waits. So the thread may hold another lease.
  Lease lease_at_once(double saved_seconds);

  // Has the GPU released, and left alone for kRetryBackoff.
  void on_failure(const Error& error);

 private:
  bool add_demand(double saved_seconds);
  void run(const std::stop_token& stop);
  void open();
  void release();

  std::unique_ptr<Driver> driver_;
  Warn warn_;
  Now now_;
  std::atomic<bool> usable_ = true;
  std::atomic<bool> warned_ = false;
  std::atomic<bool> leasable_ = false;

  std::mutex mutex_;  // Never held across a call to the driver.
  std::condition_variable_any changed_;
  Demand demand_;
  bool wanted_ = false;
  bool poll_due_ = false;
  TimePoint retry_at_ = TimePoint::min();

  std::mutex polling_;  // Held while the GPU opens or closes.
  std::atomic<std::size_t> leases_ = 0;
  std::unique_ptr<Backend> backend_;  // Changes only while it is neither leasable nor leased.

  std::jthread thread_;
};

}  // namespace freshet::gpu
