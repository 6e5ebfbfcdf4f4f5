#include "tools/lab/serve/workbench.hpp"

#include "core/util/random.hpp"
#include "daemon/base/text.hpp"
#include "tools/lab/embedded.hpp"
#include "tools/lab/serve/access.hpp"
#include "tools/lab/serve/attack_job.hpp"
#include "tools/lab/serve/file_job.hpp"
#include "tools/lab/serve/paper_job.hpp"
#include "tools/lab/sim/profile_file.hpp"
#include "tools/lab/sim/settings.hpp"
#include "tools/lab/sim/value_text.hpp"

namespace freshet::lab {
namespace {

using web::Code;
using web::Response;

constexpr std::size_t kMaxSettingsBytes = 16 << 10;  // Room for an RSA key of 4,096 bits.

Response event_lines(std::string lines, Code code = Code::ok) {
  return {code, "application/x-ndjson", std::make_shared<const std::string>(std::move(lines))};
}

Response not_found() {
  return Response::line(Code::not_found, "there is no such page, job or file; reload the page");
}

// The workbench's own files come before those that it shares with the live page.
Response page_file(std::string_view name) {
  for (const std::span<const web::PageFile> files : {workbench_files(), web::page_files()}) {
    const auto found = std::ranges::find(files, name, &web::PageFile::name);
    if (found != files.end()) return Response::file(name, std::make_shared<const std::string>(found->text));
  }
  return not_found();
}

}  // namespace

Workbench::Workbench(Processors processors)
    : token_(to_hex(secure_random<16>())), processors_(std::move(processors)) {}

std::optional<Response> Workbench::refuse(const web::Request& request) {
  return find_refusal(request, token_);
}

Response Workbench::answer(const web::Request& request, std::string body) {
  const std::vector<std::string> path = split(path_below_token(request, token_), "/");
  const bool is_post = request.method == "POST";
  try {
    if (path.size() == 1 && !is_post)
      return path[0] == "about" ? about() : page_file(path[0].empty() ? "index.html" : path[0]);
    if (path.size() == 2 && is_post && path[0] == "start") return start_job(path[1], std::move(body));
    Job* job = path.size() >= 3 && path[0] == "jobs" ? find_job(path[1]) : nullptr;
    if (job == nullptr) return not_found();
    if (path.size() == 3 && is_post && path[2] == "cancel") {
      job->cancel();
      return Response::line(Code::accepted, "the job is asked to stop");
    }
    if (path.size() != 4 || is_post) return not_found();
    if (path[2] == "events") return event_lines(job->events_from(to_count(path[3], 0, UINT32_MAX)));
    web::Body file = path[2] == "files" ? job->file(path[3]) : nullptr;
    return file ? Response::file(path[3], std::move(file)) : not_found();
  } catch (const Error& error) {
    return Response::line(Code::bad_request, printable(error.what()));
  }
}

Response Workbench::about() const {
  JsonLine::Fields fields{
      {"gpu", processors_.gpu_name},          {"most_file_bytes", kMaxFileBytes},
      {"most_upload_bytes", kMaxUploadBytes}, {"attacks", join(kAttackNames, " ")},
      {"tactics", join(kTacticNames, " ")},   {"profiles", join(shipped_profiles(), " ")}};
  for (const auto& [kind, entry] : latest_) {
    if (entry.job->is_running()) fields.emplace_back("running", entry.id);
  }
  std::string lines = JsonLine("about", std::move(fields)).dump() + '\n';
  for (const JsonLine& event : describe_papers()) lines += event.dump() + '\n';
  return event_lines(std::move(lines));
}

Response Workbench::start_job(const std::string& kind, std::string body) {
  if (std::ranges::any_of(latest_, [](const auto& entry) { return entry.second.job->is_running(); }))
    return Response::line(Code::conflict, "another job is running; wait for it, or cancel it");
  Job::Work work = plan(kind, std::move(body));
  const std::string id = fmt::format("{}", ++jobs_started_);
  latest_[kind] = {id, std::make_unique<Job>(std::move(work))};
  return event_lines(JsonLine("started", {{"job", id}}).dump() + '\n', Code::accepted);
}

// The body is the settings as one line of JSON, and then the bytes of the file, if the job takes one.
Job::Work Workbench::plan(const std::string& kind, std::string body) const {
  const std::size_t length = std::min(body.size(), body.find('\n'));
  const std::optional<JsonLine> settings =
      length <= kMaxSettingsBytes ? JsonLine::parse(body.substr(0, length)) : std::nullopt;
  if (!settings)
    throw Error(
        fmt::format("the settings are not a JSON object of at most {} KiB; send one as the first line",
                    kMaxSettingsBytes >> 10));
  if (kind == "attack") return plan_attack(*settings);
  if (kind == "keys") return plan_keys(*settings, processors_);
  if (kind == "paper") return plan_paper(*settings, processors_);
  if (kind != "file") refuse_value(kind, "attack, keys, file or paper");
  body.erase(0, length + 1);
  return plan_file(*settings, std::move(body), processors_);
}

Job* Workbench::find_job(const std::string& id) const {
  for (const auto& [kind, entry] : latest_) {
    if (entry.id == id) return entry.job.get();
  }
  return nullptr;
}

}  // namespace freshet::lab
