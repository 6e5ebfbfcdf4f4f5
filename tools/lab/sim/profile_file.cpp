#include "tools/lab/sim/profile_file.hpp"

#include "tools/common/choices.hpp"
#include "tools/common/toml_file.hpp"
#include "tools/lab/embedded.hpp"
#include "tools/lab/sim/value_text.hpp"

namespace freshet::lab {
namespace {

constexpr std::uint64_t kProfileVersion = 1;
constexpr std::uint64_t kMaxProfilePackets = 1 << 20;
constexpr double kMaxProfileMilliseconds = 3'600'000;

CostCurve read_curve(const tools::TomlValue& list) {
  CostCurve curve;
  for (const tools::TomlValue& item : list.items()) {
    item.allow_only({"packets", "ms"});
    const std::size_t least = curve.points.empty() ? 1 : curve.points.back().packets + 1;
    const std::size_t packets = item.at("packets").count(least, least == 1 ? 1 : kMaxProfilePackets);
    const double seconds = item.at("ms").number(0, kMaxProfileMilliseconds) / 1000;
    if (seconds == 0) item.at("ms").refuse("a time above zero");
    curve.points.push_back({packets, seconds});
  }
  if (curve.points.empty()) list.refuse("at least one point");
  return curve;
}

Profile read_profile(const tools::TomlValue& top) {
  if (top.at("version").count(1, INT64_MAX) != kProfileVersion)
    top.at("version").complain("it is from a newer Freshet; upgrade, or measure the profile again");
  top.allow_only({"version", "hardware", "backend", "groups"});
  const std::string backend = top.at("backend").text();
  if (backend != "cpu" && backend != "gpu") top.at("backend").refuse("cpu or gpu");
  Profile profile{printable(top.at("hardware").text()), backend == "gpu"};
  for (const tools::TomlValue& table : top.at("groups").items()) {
    table.allow_only({"name", "each", "batch"});
    const std::string name = table.at("name").text();
    if (!tools::find_choice(tools::group_choices(), name) ||
        std::ranges::count(profile.groups, name, &GroupCosts::group) > 0)
      table.at("name").refuse(fmt::format("one of {}, each once", tools::list_names(tools::group_choices())));
    const auto batch = table.find("batch");
    profile.groups.push_back({name, read_curve(table.at("each")), batch ? read_curve(*batch) : CostCurve{}});
  }
  if (profile.groups.empty()) top.at("groups").refuse("at least one group");
  return profile;
}

std::string curve_text(std::string_view key, const CostCurve& curve) {
  if (curve.points.empty()) return "";
  std::string text = fmt::format("{} = [\n", key);
  for (const auto& [packets, seconds] : curve.points)
    text += fmt::format("  {{ packets = {}, ms = {:.5g} }},\n", packets, 1000 * seconds);
  return text + "]\n";
}

}  // namespace

std::vector<std::string> shipped_profiles() {
  std::vector<std::string> names;
  for (const web::PageFile& file : profile_files()) names.push_back(Path(file.name).stem());
  return names;
}

bool is_profile_path(std::string_view name) { return name.find_first_of("/.") != std::string_view::npos; }

Profile load_profile(const std::string& name) {
  if (is_profile_path(name)) return read_profile(tools::TomlValue::load(name));
  const auto found = std::ranges::find(profile_files(), name + ".toml", &web::PageFile::name);
  if (found == profile_files().end()) {
    throw Error(fmt::format("there is no profile {}; use one of {}, or a path such as ./mine.toml", name,
                            join(shipped_profiles(), ", ")));
  }
  return parse_profile(found->text, name);
}

Profile parse_profile(std::string_view text, const std::string& file_name) {
  return read_profile(tools::TomlValue::parse(text, file_name));
}

std::string profile_text(const Profile& profile) {
  std::string text = fmt::format("version = {}\nhardware = {}\nbackend = \"{}\"\n", kProfileVersion,
                                 toml_string(profile.hardware), profile.is_gpu ? "gpu" : "cpu");
  for (const auto& [group, each, batch] : profile.groups) {
    text += fmt::format("\n[[groups]]\nname = {}\n{}{}", toml_string(group), curve_text("each", each),
                        curve_text("batch", batch));
  }
  return text;
}

}  // namespace freshet::lab
