#include "tools/lab/serve/job.hpp"

#include "core/util/error.hpp"

namespace freshet::lab {

// The work, and the upload that it holds, go when the thread ends.
Job::Job(Work work)
    : thread_([this, work = std::move(work)](const std::stop_token& stop) { run(work, stop); }) {}

void Job::run(const Work& work, const std::stop_token& stop) {
  std::optional<std::string> failure;
  try {
    within_memory([&] { work(*this, stop); });
  } catch (const std::exception& error) {
    failure = error.what();
  }
  const std::scoped_lock lock(mutex_);
  state_ = stop.stop_requested() ? "cancelled" : failure ? "failed" : "done";
  message_ = failure.value_or("");
}

void Job::post(const JsonLine& event) {
  std::string line = event.dump() + '\n';
  const std::scoped_lock lock(mutex_);
  events_.push_back(std::move(line));
}

void Job::set_progress(double share_done, std::string step) {
  const std::scoped_lock lock(mutex_);
  share_done_ = share_done;
  message_ = std::move(step);
}

void Job::add_file(const std::string& name, std::string content) {
  const std::uint64_t bytes = content.size();
  {
    const std::scoped_lock lock(mutex_);
    files_[name] = std::make_shared<const std::string>(std::move(content));
  }
  post(JsonLine("file", {{"name", name}, {"bytes", bytes}}));
}

bool Job::is_running() const {
  const std::scoped_lock lock(mutex_);
  return state_ == "running";
}

std::string Job::events_from(std::size_t first) const {
  const std::scoped_lock lock(mutex_);
  std::string lines;
  for (std::size_t i = first; i < events_.size(); ++i) lines += events_[i];
  const JsonLine state("state",
                       {{"state", std::string(state_)}, {"share_done", share_done_}, {"message", message_}});
  return lines + state.dump() + '\n';
}

web::Body Job::file(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  const auto found = files_.find(name);
  return found == files_.end() ? nullptr : found->second;
}

}  // namespace freshet::lab
