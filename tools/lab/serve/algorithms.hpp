// The ciphers, compressors and hashes as the workbench runs them: by the functions that their commands call.
#pragma once

#include <functional>

#include "daemon/base/file.hpp"
#include "daemon/base/json_line.hpp"
#include "gpu/backend_choice.hpp"

namespace freshet::lab {

// From one file to a new one. Returns the seconds that the work took, without opening or syncing the files.
using Transform = std::function<double(const Path& input, const Path& output)>;

// Opens the backend. The result may be run several times.
using TransformMaker = std::function<Transform(const BackendOptions&)>;

// By `algorithm`, `direction` and, for a cipher, `key` and `iv`. Throws Error if they are wrong.
TransformMaker plan_transform(const JsonLine& settings);

// `key` and `iv` or, for RSA, `key` and `public_key` in PEM, with the `seconds` that they took.
JsonLine::Fields make_keys(const std::string& algorithm, const BackendOptions& backend);

}  // namespace freshet::lab
