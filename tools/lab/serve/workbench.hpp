#pragma once

#include "daemon/web/server.hpp"
#include "tools/lab/serve/job.hpp"
#include "tools/lab/serve/processors.hpp"

namespace freshet::lab {

// The routes of `freshet-lab serve`, which docs/workbench.md lists. One job runs at a time, so that it has
// the machine to itself, and the latest of each kind is kept.
class Workbench final : public web::Site {
 public:
  explicit Workbench(Processors processors);

  [[nodiscard]] const std::string& token() const { return token_; }

  std::optional<web::Response> refuse(const web::Request& request) override;
  web::Response answer(const web::Request& request, std::string body) override;

 private:
  struct Entry {
    std::string id;
    std::unique_ptr<Job> job;
  };

  [[nodiscard]] web::Response about() const;
  web::Response start_job(const std::string& kind, std::string body);
  [[nodiscard]] Job::Work plan(const std::string& kind, std::string body) const;
  [[nodiscard]] Job* find_job(const std::string& id) const;

  std::string token_;
  Processors processors_;
  std::map<std::string, Entry> latest_;  // By kind.
  std::uint64_t jobs_started_ = 0;
};

}  // namespace freshet::lab
