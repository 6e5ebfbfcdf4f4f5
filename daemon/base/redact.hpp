#pragma once

#include <string>

namespace freshet {

// Puts stars in place of whatever looks like a link's ticket: a long word after "freshet:" or "freshet://",
// even a damaged one, or a whole ticket that stands alone.
std::string redact_links(std::string text);

}  // namespace freshet
