// Links and keys from where the process list does not show them.
#pragma once

#include <optional>
#include <string>

namespace freshet::tools {

// All of a pipe or a file, or one line from a terminal. `what` is "link" or "key". Throws Error.
std::string read_secret_from_stdin(std::string_view what);

// Empty if the variable is unset or empty.
std::optional<std::string> secret_from_environment(const char* variable);

// The argument as it is, or else a link: for "-" from standard input, and for none from FRESHET_LINK.
// Throws UsageError, naming the argument, if that is not set either.
std::string argument_or_link(const std::optional<std::string>& argument, std::string_view name);

}  // namespace freshet::tools
