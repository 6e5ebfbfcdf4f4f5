#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "daemon/base/json_line.hpp"
#include "daemon/web/http.hpp"

namespace freshet::lab {

// Work that the page has asked for, on a thread of its own, and all that it has to show so far.
class Job {
 public:
  // It returns soon once it is asked to stop. An exception fails the job.
  using Work = std::function<void(Job&, const std::stop_token&)>;

  explicit Job(Work work);

  // For the work.
  void post(const JsonLine& event);
  void set_progress(double share_done, std::string step);
  void add_file(const std::string& name, std::string content);  // Also posts a `file` event.

  // For the page.
  void cancel() { thread_.request_stop(); }
  [[nodiscard]] bool is_running() const;
  // A line for each event from this one on, and then one for the state of the job.
  [[nodiscard]] std::string events_from(std::size_t first) const;
  [[nodiscard]] web::Body file(const std::string& name) const;  // Null if there is none.

 private:
  void run(const Work& work, const std::stop_token& stop);

  mutable std::mutex mutex_;
  std::vector<std::string> events_;
  std::map<std::string, web::Body> files_;
  std::string_view state_ = "running";
  std::string message_;  // The step, or why it failed.
  double share_done_ = 0;
  std::jthread thread_;  // Last, so that it is joined first.
};

}  // namespace freshet::lab
