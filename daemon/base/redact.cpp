#include "daemon/base/redact.hpp"

#include <algorithm>
#include <cctype>

namespace freshet {
namespace {

constexpr std::size_t kTicketCharacters = 88;
constexpr std::size_t kChannelTicketCharacters = 96;
constexpr std::size_t kMinRedactedCharacters = 32;  // The secret starts at the 53rd, or later.

int folded(unsigned char letter) { return std::tolower(letter); }

bool ends_in_link_scheme(std::string_view text) {
  constexpr std::string_view kLinkScheme = "freshet:";
  for (int slashes = 0; slashes < 2 && text.ends_with('/'); ++slashes) text.remove_suffix(1);
  return text.size() >= kLinkScheme.size() &&
         std::ranges::equal(text.substr(text.size() - kLinkScheme.size()), kLinkScheme, {}, folded);
}

}  // namespace

std::string redact_links(std::string text) {
  const auto is_in_word = [](unsigned char letter) { return std::isalnum(letter) != 0; };
  for (auto start = text.begin(); start != text.end();) {
    const auto end = std::find_if_not(start, text.end(), is_in_word);
    const auto length = static_cast<std::size_t>(end - start);
    // The version byte makes 'a' the first character.
    if (((length == kTicketCharacters || length == kChannelTicketCharacters) && folded(*start) == 'a') ||
        (length >= kMinRedactedCharacters && ends_in_link_scheme({text.begin(), start}))) {
      std::fill(start, end, '*');
    }
    start = std::find_if(end, text.end(), is_in_word);
  }
  return text;
}

}  // namespace freshet
