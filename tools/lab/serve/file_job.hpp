// Jobs that run an algorithm on each of the chosen backends, which `backend` names. Both throw Error for
// wrong settings.
#pragma once

#include "tools/lab/serve/job.hpp"
#include "tools/lab/serve/processors.hpp"

namespace freshet::lab {

// A `keys` event from each backend.
Job::Work plan_keys(const JsonLine& settings, const Processors& processors);

// An `input` event, a `result` from each backend, and the last one's file as `output`.
Job::Work plan_file(const JsonLine& settings, std::string content, const Processors& processors);

}  // namespace freshet::lab
