#include "daemon/storage/state/machine_folders.hpp"

#include <cerrno>
#include <cstdlib>
#include <set>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>

#include "core/digest/sha256.hpp"
#include "daemon/base/log.hpp"
#include "daemon/base/unix_socket.hpp"

namespace freshet::storage {
namespace {

constexpr const char* kMachinesFolderName = "machines";
constexpr const char* kOwnerFileName = "machine.json";

std::optional<MachineFacts> read_owner(const Path& folder) {
  return MachineFacts::parse(text_of(read_file_if_present(folder / kOwnerFileName).value_or(Bytes{})));
}

bool is_owned_by(const Path& folder, const MachineFacts& machine) {
  const std::optional<MachineFacts> owner = read_owner(folder);
  return owner && owner->is_same_machine(machine);
}

void write_owner(const Path& folder, const MachineFacts& machine, IfExists if_exists) {
  write_private_file(folder / kOwnerFileName, bytes_of(machine.format()), if_exists);
}

// So that facts may change one after another. A container sees no network card, and must not replace what its
// host has recorded.
void update_owner(const Path& folder, const MachineFacts& machine) {
  const MachineFacts owner = read_owner(folder).value_or(machine);
  MachineFacts updated = machine.mac_addresses.empty() && !owner.mac_addresses.empty() ? owner : machine;
  updated.boot_id = machine.boot_id;
  try {
    if (updated != owner) write_owner(folder, updated, IfExists::kReplace);
  } catch (const Error& error) {
    log::debug("{}", error.what());  // The old record still fits, and a command that only reads can go on.
  }
}

// The root first.
std::set<Path> state_folders_in(const Path& root) {
  std::set<Path> folders{root};
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(root / kMachinesFolderName, error)) {
    if (entry.is_directory()) folders.insert(entry.path());
  }
  if (error && error.value() != ENOENT) throw_file_error("open", root / kMachinesFolderName, error.value());
  return folders;
}

// A daemon of an earlier version leaves no record. Its lock shows on every machine, but its socket answers
// only on its own.
bool has_daemon_elsewhere(const Path& root) {
  const Path lock_file = root / "daemon.lock";
  if (!is_present(lock_file) ||
      connect_unix_socket(make_unix_socket(root / "control.sock", SOCK_NONBLOCK)) != ECONNREFUSED) {
    return false;
  }
  const File lock(lock_file, O_RDONLY);
  return flock(lock.descriptor(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

// Processes that start together on one machine choose the same.
std::string new_folder_name(const MachineFacts& machine) {
  std::string name = machine.host_name.substr(0, 64);
  std::ranges::replace_if(name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '-');
  return fmt::format("{}-{}", name, to_hex(sha256(bytes_of(machine.format()))).substr(0, 12));
}

}  // namespace

Path default_state_root() {
  const char* state_home = secure_getenv("XDG_STATE_HOME");
  if (state_home != nullptr && *state_home == '/') return Path(state_home) / "freshet";
  const char* home = secure_getenv("HOME");
  if (home == nullptr || *home == '\0') throw Error("HOME is not set; name a state folder with --state-dir");
  return Path(home) / ".local/state/freshet";
}

std::optional<Path> find_machine_folder(const Path& root, const MachineFacts& machine) {
  const std::set<Path> folders = state_folders_in(root);
  for (const Path& folder : folders) {
    if (is_owned_by(folder, machine)) return folder;
  }
  // It may be this machine's, which would then get a new identity unnoticed.
  for (const Path& folder : folders) {
    if (!is_present(folder / kOwnerFileName) || read_owner(folder)) continue;
    throw Error(fmt::format(
        "{} is damaged; remove it, and name its folder with --state-dir on the machine that had it",
        (folder / kOwnerFileName).native()));
  }
  return std::nullopt;
}

Path claim_machine_folder(const Path& root, const MachineFacts& machine) {
  if (const std::optional<Path> found = find_machine_folder(root, machine)) {
    update_owner(*found, machine);
    return *found;
  }
  if (!is_present(root / kOwnerFileName) && !has_daemon_elsewhere(root))
    write_owner(root, machine, IfExists::kKeep);
  if (is_owned_by(root, machine)) return root;

  Path folder = root / kMachinesFolderName / new_folder_name(machine);
  for (const Path& wanted : {folder.parent_path(), folder}) {
    if (mkdir(wanted.c_str(), S_IRWXU) != 0 && errno != EEXIST)
      throw_file_error("create the state folder", wanted, errno);
  }
  write_owner(folder, machine, IfExists::kKeep);
  return folder;
}

Path state_root_of(const Path& state_folder) {
  std::error_code unknown;
  const Path parent = std::filesystem::canonical(state_folder, unknown).parent_path();
  const bool is_in_root =
      parent.filename() == kMachinesFolderName && is_present(state_folder / kOwnerFileName);
  return is_in_root ? parent.parent_path() : state_folder;
}

}  // namespace freshet::storage
