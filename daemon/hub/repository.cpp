#include "daemon/hub/repository.hpp"

#include <algorithm>

#include <fmt/ranges.h>
#include <strings.h>

#include "daemon/base/text.hpp"
#include "daemon/manifest/file_table.hpp"

namespace freshet::hub {
namespace {

constexpr std::string_view kHubScheme = "hf://";
constexpr std::size_t kMaxRepositoryNameBytes = 96;

std::string join(std::span<const std::string> names) { return fmt::format("{}", fmt::join(names, "/")); }

bool is_unreserved(unsigned char letter) {
  return std::isalnum(letter) != 0 || letter == '-' || letter == '_' || letter == '.';
}

std::string percent_encode(std::string_view text, bool keeps_slashes) {
  std::string encoded;
  for (const unsigned char letter : text) {
    const bool is_plain = is_unreserved(letter) || (keeps_slashes && letter == '/');
    encoded += is_plain ? std::string(1, static_cast<char>(letter)) : fmt::format("%{:02X}", letter);
  }
  return encoded;
}

// A percent sign that starts no escape stands for itself.
std::string percent_decode(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto is_digit = [&](std::size_t at) {
      return at < text.size() && std::isxdigit(static_cast<unsigned char>(text[at])) != 0;
    };
    const bool is_escape = text[i] == '%' && is_digit(i + 1) && is_digit(i + 2);
    decoded += is_escape ? static_cast<char>(from_hex(text.substr(i + 1, 2)).front()) : text[i];
    if (is_escape) i += 2;
  }
  return decoded;
}

// The cache joins names with "--".
bool is_repository_name(const std::string& name) {
  return manifest::is_plain_name(name) && name.size() <= kMaxRepositoryNameBytes &&
         std::ranges::all_of(name, is_unreserved) && name.find("--") == std::string::npos;
}

bool is_prefix_kind(std::string_view word) { return word == "datasets" || word == "spaces"; }

bool starts_with_in_any_case(std::string_view text, std::string_view start) {
  return text.size() >= start.size() &&
         strcasecmp(std::string(text.substr(0, start.size())).c_str(), std::string(start).c_str()) == 0;
}

}  // namespace

bool looks_like_hub_name(std::string_view text) { return starts_with_in_any_case(text, kHubScheme); }

bool looks_like_url(std::string_view text) {
  return text.starts_with("https://") || text.starts_with("http://");
}

std::string file_name_in(std::string_view url) {
  const std::vector<std::string> parts = split(url.substr(0, url.find_first_of("?#")), '/');
  return parts.size() > 3 ? percent_decode(parts.back()) : "";  // After the scheme and the host.
}

bool is_object_id(std::string_view text) {
  return (text.size() == 40 || text.size() == 64) &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool is_relative_path(std::string_view path) {
  return !path.empty() && path.size() <= manifest::kMaxPathBytes && !path.ends_with('/') &&
         std::ranges::all_of(split(path, '/'), manifest::is_plain_name);
}

std::optional<Revision> Revision::make(std::string kind, std::string repository, std::string name) {
  const std::vector<std::string> names = split(repository, '/');
  if ((kind != "models" && !is_prefix_kind(kind)) || names.empty() || names.size() > 2 ||
      !std::ranges::all_of(names, is_repository_name) || !is_relative_path(name))
    return std::nullopt;
  return Revision{std::move(kind), std::move(repository), std::move(name)};
}

Revision Revision::parse(std::string_view text) {
  std::string_view rest = text.substr(looks_like_hub_name(text) ? kHubScheme.size() : text.size());
  rest = rest.substr(0, rest.find_last_not_of("/ \t\r\n") + 1);
  const std::size_t at = rest.find('@');
  std::vector<std::string> names = split(rest.substr(0, at), '/');
  std::string kind = "models";
  if (names.size() > 1 && (is_prefix_kind(names[0]) || (names.size() == 3 && names[0] == kind))) {
    kind = names[0];
    names.erase(names.begin());
  }
  const auto revision =
      make(kind, join(names), at == std::string_view::npos ? "main" : percent_decode(rest.substr(at + 1)));
  if (revision) return *revision;
  throw Error(fmt::format(
      "{} names no repository; write hf://[datasets/]OWNER/NAME[@REVISION], and choose files with --include",
      text));
}

std::string Revision::api_path(std::string_view route) const {
  return fmt::format("/api/{}/{}/{}/{}", kind, repository, route, percent_encode(name, false));
}

std::string Revision::file_path(std::string_view file) const {
  return fmt::format("{}/{}/resolve/{}/{}", is_prefix_kind(kind) ? "/" + kind : "", repository,
                     percent_encode(name, false), percent_encode(file, true));
}

std::string Revision::cache_folder() const {
  return fmt::format("{}--{}", kind, fmt::join(split(repository, '/'), "--"));
}

// The path is split before it is decoded, since a revision or a folder may have an encoded slash.
std::optional<Route> Route::parse(std::string_view target) {
  if (!target.starts_with('/')) return std::nullopt;
  const std::size_t question = target.find('?');
  std::vector<std::string> parts = split(target.substr(1, question - 1), '/');
  if (!parts.empty() && parts.back().empty()) parts.pop_back();
  std::ranges::transform(parts, parts.begin(), percent_decode);
  std::span<const std::string> rest = parts;
  const bool is_api = rest.size() > 2 && rest[0] == "api";
  if (is_api) rest = rest.subspan(1);
  const bool has_kind = is_api || (rest.size() > 4 && is_prefix_kind(rest[0]));
  const std::string kind = has_kind ? rest[0] : "models";
  if (has_kind) rest = rest.subspan(1);

  const auto is_verb_at = [&](std::size_t at) {
    return at + 1 < rest.size() &&
           (is_api ? rest[at] == "revision" || rest[at] == "tree" : rest[at] == "resolve");
  };
  const std::size_t verb = is_verb_at(2) ? 2 : 1;
  if (!is_verb_at(verb)) {
    const auto revision = is_api ? Revision::make(kind, join(rest), "main") : std::nullopt;
    return revision ? std::optional(Route{Kind::kInfo, *revision}) : std::nullopt;
  }
  const auto revision = Revision::make(kind, join(rest.first(verb)), rest[verb + 1]);
  if (!revision) return std::nullopt;
  Route route{rest[verb] == "tree" ? Kind::kTree : Kind::kInfo, *revision, join(rest.subspan(verb + 2))};
  if (!is_api) route.kind = Kind::kFile;
  for (const std::string& pair :
       split(target.substr(question == std::string_view::npos ? target.size() : question + 1), '&'))
    route.is_recursive |= strcasecmp(pair.c_str(), "recursive=true") == 0 || pair == "recursive=1";
  const bool fits = route.path.empty() ? route.kind != Kind::kFile
                                       : route.kind != Kind::kInfo && is_relative_path(route.path);
  return fits ? std::optional(route) : std::nullopt;
}

}  // namespace freshet::hub
