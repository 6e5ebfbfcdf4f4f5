// What HTML and SVG have in common.
#pragma once

#include "daemon/base/text.hpp"

namespace freshet::lab {

// Any bytes, as the text of an element or an attribute.
inline std::string escaped(std::string_view text) {
  std::string safe;
  for (const char c : printable(text)) {
    const bool is_special = std::string_view("<>&\"'").find(c) != std::string_view::npos;
    safe += is_special ? fmt::format("&#{};", int{c}) : std::string(1, c);
  }
  return safe;
}

inline std::string text_element(std::string_view tag, std::string_view text) {
  return fmt::format("<{}>{}</{}>", tag, escaped(text), tag);
}

}  // namespace freshet::lab
