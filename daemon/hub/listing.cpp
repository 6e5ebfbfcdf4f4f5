#include "daemon/hub/listing.hpp"

#include <nlohmann/json.hpp>

#include "daemon/manifest/file_table.hpp"

namespace freshet::hub {
namespace {

using Json = nlohmann::json;

constexpr int kListingVersion = 1;
constexpr std::size_t kMaxListedEntries = 1'000'000;
constexpr std::uint64_t kMaxFileBytes = std::uint64_t{1} << 42;

// The parser does not recurse, and no nested value is copied or printed, so depth is harmless.
template <class Read>
auto read_json(std::string_view text, Read read) {
  try {
    return read(Json::parse(text));
  } catch (const Json::exception&) {
    throw InvalidData("it is not the JSON that a hub sends");
  }
}

ListedEntry to_entry(const Json& json) {
  ListedEntry entry{json.at("path"), json.at("type") == "directory", 0, json.at("oid")};
  validate(is_relative_path(entry.path), "a path in it could lead out of the repository");
  if (entry.is_folder) return entry;
  validate(json.at("size").is_number_unsigned() && json.at("size") <= kMaxFileBytes,
           "a size in it is out of range");
  entry.size = json.at("size");
  if (const auto lfs = json.find("lfs"); lfs != json.end() && !lfs->is_null()) {
    entry.lfs_oid = lfs->at("oid");
    if (const Json& size = lfs->at("pointerSize"); size.is_number_unsigned()) entry.pointer_size = size;
  }
  return entry;
}

Json to_json(const ListedEntry& entry) {
  Json json{{"type", entry.is_folder ? "directory" : "file"},
            {"path", entry.path},
            {"oid", entry.oid},
            {"size", entry.size}};
  if (!entry.lfs_oid.empty())
    json["lfs"] = {{"oid", entry.lfs_oid}, {"size", entry.size}, {"pointerSize", entry.pointer_size}};
  return json;
}

void add_entries(const Json& page, std::vector<ListedEntry>& entries) {
  validate(page.is_array(), "it is not a list");
  validate(entries.size() + page.size() <= kMaxListedEntries, "it has over a million entries");
  for (const Json& entry : page) entries.push_back(to_entry(entry));
}

}  // namespace

Listing Listing::from_info(std::string json, bool had_token) {
  Listing listing = read_json(json, [&](const Json& info) {
    const auto is_set = [&](const char* key) {
      return info.contains(key) && !info.at(key).is_null() && info.at(key) != false;
    };
    // What was shown for a token is public only if it says so.
    return Listing{info.at("sha"), "",
                   is_set("private") || is_set("gated") || (had_token && !info.contains("private"))};
  });
  validate(is_object_id(listing.commit), "it names no commit");
  listing.info = std::move(json);
  return listing;
}

void Listing::add_page(std::string_view json) {
  read_json(json, [this](const Json& page) { add_entries(page, entries); });
}

void Listing::sort_entries() {
  std::ranges::sort(entries, {}, &ListedEntry::path);
  validate(std::ranges::adjacent_find(entries, {}, &ListedEntry::path) == entries.end(),
           "a path repeats in it");
}

std::string Listing::encode() const {
  Json tree = Json::array();
  for (const ListedEntry& entry : entries) tree.push_back(to_json(entry));
  return Json{{"version", kListingVersion}, {"info", info}, {"tree", std::move(tree)}}.dump();
}

Listing Listing::decode(std::string_view json) {
  return read_json(json, [](const Json& stored) {
    validate(stored.at("version") == kListingVersion, "it is of a newer version");
    Listing listing = from_info(stored.at("info"), false);
    add_entries(stored.at("tree"), listing.entries);
    listing.sort_entries();
    return listing;
  });
}

const ListedEntry* Listing::find(std::string_view path) const {
  const auto found = std::ranges::lower_bound(entries, path, std::less{}, &ListedEntry::path);
  return found != entries.end() && found->path == path ? &*found : nullptr;
}

std::string Listing::tree_json(std::string_view folder, bool is_recursive) const {
  const std::string prefix = folder.empty() ? "" : std::string(folder) + "/";
  Json tree = Json::array();
  for (const ListedEntry& entry : entries) {
    if (is_recursive ? entry.path.starts_with(prefix) : manifest::parent_path(entry.path) == folder)
      tree.push_back(to_json(entry));
  }
  return tree.dump();
}

}  // namespace freshet::hub
