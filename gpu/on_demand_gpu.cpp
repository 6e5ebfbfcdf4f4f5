#include "gpu/on_demand_gpu.hpp"

#include "gpu/errors.hpp"

namespace freshet::gpu {

OnDemandGpu::OnDemandGpu(std::unique_ptr<Driver> driver, Warn warn, Now now)
    : driver_(std::move(driver)), warn_(std::move(warn)), now_(std::move(now)) {
  try {
    require_shareable(*driver_);
  } catch (const GpuFault& unusable) {
    on_failure(unusable);
  }
}

void OnDemandGpu::start() { thread_ = std::jthread(std::bind_front(&OnDemandGpu::run, this)); }

void OnDemandGpu::run(const std::stop_token& stop) {
  const auto is_due = [this] { return poll_due_; };
  while (!stop.stop_requested()) {
    poll();
    std::unique_lock lock(mutex_);
    if (wanted_) {
      changed_.wait_for(lock, stop, demand_.empty_at() - now_(), is_due);
    } else {
      changed_.wait(lock, stop, is_due);
    }
    poll_due_ = false;
  }
}

void OnDemandGpu::poll() {
  const std::scoped_lock polling(polling_);
  std::unique_lock lock(mutex_);
  if (now_() >= demand_.empty_at()) wanted_ = false;
  const bool wanted = wanted_;
  // New leases are refused first, so that overlapping ones cannot put off the release for ever.
  if (!wanted) leasable_ = false;
  lock.unlock();
  if (backend_ && !leasable_) release();
  if (!backend_ && wanted) open();
}

void OnDemandGpu::open() {
  try {
    require_shareable(*driver_);  // A scheduler may have changed the mode since the last time.
    backend_ = within_memory([this] { return driver_->open(); });
  } catch (const Error& error) {
    on_failure(error);
    return;
  }
  const std::scoped_lock lock(mutex_);
  demand_.add(now_(), kOpeningSeconds);  // The time that opening took was not idle.
  usable_ = true;
  leasable_ = true;
}

void OnDemandGpu::release() {
  while (leases_ > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  backend_.reset();
}

OnDemandGpu::Lease OnDemandGpu::lease_if_open() {
  if (!leasable_) return {};
  ++leases_;
  // Either release() sees that count, or this sees that it has begun.
  if (leasable_) return {backend_.get(), {this}};
  --leases_;
  return {};
}

// False while the GPU is left alone.
bool OnDemandGpu::add_demand(double saved_seconds) {
  const std::scoped_lock lock(mutex_);
  const TimePoint now = now_();
  if (now < retry_at_) return false;
  if (demand_.add(now, saved_seconds) && !wanted_) {
    wanted_ = poll_due_ = true;
    changed_.notify_one();
  }
  return true;
}

OnDemandGpu::Lease OnDemandGpu::lease_for(double saved_seconds) {
  if (!add_demand(saved_seconds)) return {};
  if (saved_seconds >= kOpeningSeconds && !leasable_) poll();
  return lease_if_open();
}

OnDemandGpu::Lease OnDemandGpu::lease_at_once(double saved_seconds) {
  return add_demand(saved_seconds) ? lease_if_open() : nullptr;
}

void OnDemandGpu::on_failure(const Error& error) {
  {
    const std::scoped_lock lock(mutex_);
    usable_ = false;
    leasable_ = false;
    wanted_ = false;
    poll_due_ = true;
    retry_at_ = now_() + kRetryBackoff;
    changed_.notify_one();
  }
  if (!warned_.exchange(true) && warn_) warn_(std::string("working on the CPU: ") + error.what());
}

}  // namespace freshet::gpu
