#pragma once

#include "tools/lab/serve/job.hpp"
#include "tools/lab/serve/processors.hpp"

namespace freshet::lab {

// A `paper` event for each, followed by a `comparison` for each of its published figures.
std::vector<JsonLine> describe_papers();

// Runs `bench` for the `paper`, on the CPU and on the GPU if there is one, and posts a `figure` for each side
// of each comparison. Throws Error if there is no such paper.
Job::Work plan_paper(const JsonLine& settings, const Processors& processors);

}  // namespace freshet::lab
