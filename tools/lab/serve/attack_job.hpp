#pragma once

#include "tools/lab/serve/job.hpp"

namespace freshet::lab {

// `simulate`, with frames for the page's graph. The settings have the names of its flags, and text as their
// values. Throws Error for settings that the command would refuse, or that are too large for a page.
Job::Work plan_attack(const JsonLine& settings);

}  // namespace freshet::lab
