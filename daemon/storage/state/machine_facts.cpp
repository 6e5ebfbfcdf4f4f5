#include "daemon/storage/state/machine_facts.hpp"

#include <fstream>
#include <iterator>
#include <set>
#include <sstream>

#include <fcntl.h>
#include <sys/utsname.h>

#include "core/digest/sha256.hpp"
#include "daemon/base/json_line.hpp"
#include "daemon/base/text.hpp"
#include "daemon/storage/file_system.hpp"

namespace freshet::storage {
namespace {

// Empty if it cannot be read.
std::string first_word_of(const Path& file) {
  std::string word;
  std::ifstream(file) >> word;
  return word;
}

// machine-id(5) asks that the ID itself be stored nowhere else.
std::string machine_id_digest() {
  const std::string id = first_word_of("/etc/machine-id");
  if (id.empty() || id == "uninitialized") return "";
  return to_hex(sha256_of_parts({bytes_of("freshet machine"), bytes_of(id)})).substr(0, 32);
}

// USB adapters move between machines, and those of management controllers often have one address in all.
std::string permanent_mac_addresses() {
  std::set<std::string> addresses;
  std::error_code absent;
  for (const auto& interface : std::filesystem::directory_iterator("/sys/class/net", absent)) {
    const std::string device = std::filesystem::canonical(interface.path() / "device", absent);
    if (!device.empty() && device.find("/usb") == std::string::npos &&
        first_word_of(interface.path() / "addr_assign_type") == "0") {
      addresses.insert(first_word_of(interface.path() / "address"));
    }
  }
  std::string text;
  for (const std::string& address : addresses) text += fmt::format("{}{}", text.empty() ? "" : " ", address);
  return text;
}

bool have_word_in_common(const std::string& one, const std::string& other) {
  using Words = std::istream_iterator<std::string>;
  std::istringstream first(one);
  std::istringstream second(other);
  const std::set<std::string> known(Words{first}, Words{});
  return std::any_of(Words{second}, Words{}, [&](const std::string& word) { return known.contains(word); });
}

}  // namespace

MachineFacts MachineFacts::of_this_machine(const Path& state_folder) {
  utsname system{};
  uname(&system);
  return {machine_id_digest(), printable(system.nodename), first_word_of("/proc/sys/kernel/random/boot_id"),
          permanent_mac_addresses(),
          is_present(state_folder) && traits_of(File(state_folder, O_PATH)).is_local};
}

std::string MachineFacts::format() const {
  return JsonLine("machine", {{"version", std::uint64_t{1}},
                              {"machine_id", machine_id},
                              {"host_name", host_name},
                              {"boot_id", boot_id},
                              {"mac_addresses", mac_addresses},
                              {"disk", has_local_disk ? "local" : "shared"}})
             .dump() +
         "\n";
}

std::optional<MachineFacts> MachineFacts::parse(std::string_view text) {
  const std::optional<JsonLine> line = JsonLine::parse(text);
  if (!line || line->text("event") != "machine") return std::nullopt;
  return MachineFacts{line->text("machine_id"), line->text("host_name"), line->text("boot_id"),
                      line->text("mac_addresses"), line->text("disk") == "local"};
}

bool MachineFacts::is_same_machine(const MachineFacts& other) const {
  const bool same_boot = !boot_id.empty() && boot_id == other.boot_id;
  const bool same_card = have_word_in_common(mac_addresses, other.mac_addresses);
  const bool same_name = host_name == other.host_name;
  // A diskless node makes a new ID each time that it boots.
  if (machine_id != other.machine_id) return !same_boot && same_card && same_name;
  if (same_boot || (has_local_disk && other.has_local_disk)) return true;
  return mac_addresses.empty() || other.mac_addresses.empty() ? same_name : same_card;
}

}  // namespace freshet::storage
