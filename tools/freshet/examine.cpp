// The commands that need only a share's manifest.
#include "daemon/base/stop_signals.hpp"
#include "daemon/base/text.hpp"
#include "daemon/storage/block_device.hpp"
#include "daemon/storage/scan/compare.hpp"
#include "daemon/storage/scan/walk.hpp"
#include "tools/freshet/latest_release.hpp"
#include "tools/freshet/stall_timeout.hpp"

namespace freshet::tools {
namespace {

// From the state folder, without opening a port, or else from a peer.
std::shared_ptr<manifest::Manifest> obtain_manifest(const ExamineOptions& options,
                                                    const manifest::Link& link) {
  const storage::StateFolder state = open_state_folder(options.peer.state_dir);
  if (auto stored = state.load_manifest(link.ticket.content_id)) return stored;
  Peer peer(options.peer);
  StallTimeout stall_timeout(peer, options.timeout_seconds);
  std::shared_ptr<const manifest::Manifest> manifest;
  peer.run({link.ticket, link.hints}, [&](const status::ShareStatus& status) {
    manifest = peer.whole_manifest();
    if (!manifest) stall_timeout.watch(status);
    return !manifest;
  });
  if (!manifest) throw Error("stopped before the manifest had come; run the same command again");
  exit_on_stop_signals();  // What follows may be long, and has nothing to save.
  state.save_manifest(*manifest);
  return std::const_pointer_cast<manifest::Manifest>(manifest);  // Its session ends here.
}

// A hard link is shown as the file that it is.
void print_entry(const manifest::Entry& name, const manifest::Entry& entry, const std::string& root_name,
                 bool json) {
  const bool is_hard_link = name.kind == manifest::EntryKind::kHardLink;
  constexpr std::array kKinds{"file", "folder", "symlink"};
  constexpr std::string_view kKindLetters = "-dl";
  constexpr std::string_view kModeLetters = "rwxrwxrwx";
  if (json) {
    JsonLine::Fields fields{
        {"kind", kKinds.at(raw(entry.kind))}, {"mode", std::uint64_t{entry.mode}}, {"bytes", entry.size}};
    add_name(fields, "path", name.path);
    if (is_hard_link) add_name(fields, "hard_link", entry.path);
    if (entry.modified_ns) fields.emplace_back("modified", static_cast<double>(*entry.modified_ns) / 1e9);
    if (!entry.link_target.empty()) add_name(fields, "target", entry.link_target);
    JsonLine("entry", std::move(fields)).print();
    return;
  }
  std::string line(1, kKindLetters.at(raw(entry.kind)));
  for (std::size_t bit = 0; bit < kModeLetters.size(); ++bit)
    line += (entry.mode << bit & S_IRUSR) != 0 ? kModeLetters[bit] : '-';
  const std::string size = fmt::format("{}", entry.size);
  line += fmt::format("{}{}  {}", std::string(15 - std::min<std::size_t>(14, size.size()), ' '), size,
                      name.path.empty() ? root_name : name.path);
  if (is_hard_link) line += " = " + entry.path;
  print_line(printable(entry.link_target.empty() ? line : fmt::format("{} -> {}", line, entry.link_target)));
}

}  // namespace

void inspect(const ExamineOptions& options) {
  const manifest::Link link = resolve_link(options.link, options.peer, options.timeout_seconds).share;
  const auto manifest = obtain_manifest(options, link);
  const manifest::Header& header = manifest->header();
  const auto table = manifest->file_table();
  const auto files = static_cast<std::uint64_t>(
      std::ranges::count(*table, manifest::EntryKind::kFile, &manifest::Entry::kind) +
      std::ranges::count(*table, manifest::EntryKind::kHardLink, &manifest::Entry::kind));
  const std::string id = to_hex(manifest->content_id());
  const char* generators = header.generators == manifest::Generators::kPublic ? "public" : "publisher";
  const manifest::Geometry& geometry = header.geometry;
  if (options.peer.json) {
    JsonLine("share", {{"id", id},
                       {"name", link.name},
                       {"bytes", header.file_bytes()},
                       {"files", files},
                       {"blocks", geometry.blocks()},
                       {"zero_blocks", header.zero_blocks},
                       {"block_words", std::uint64_t{geometry.block_words}},
                       {"generation_blocks", std::uint64_t{geometry.generation_blocks}},
                       {"group", std::string(header.group->name())},
                       {"generators", generators}})
        .print();
  } else {
    print_line(fmt::format("content {}", id));
    print_line(fmt::format(
        "{} in {}{}{} blocks of {} words, {} of them zero, {} to a generation; {} with {} generators\n",
        human_bytes(static_cast<double>(header.file_bytes())), files, files == 1 ? " file; " : " files; ",
        geometry.blocks(), geometry.block_words, header.zero_blocks, geometry.generation_blocks,
        header.group->name(), generators));
  }
  for (const manifest::Entry& entry : *table)
    print_entry(entry, manifest::resolve_hard_link(*table, entry), link.name.empty() ? "." : link.name,
                options.peer.json);
}

void verify(const ExamineOptions& options) {
  const manifest::Link link = resolve_link(options.link, options.peer, options.timeout_seconds).share;
  File root = storage::open_source(options.path);
  const auto manifest = obtain_manifest(options, link);
  manifest->choose_files(manifest::FileFilter(options.filter));
  const storage::Tree tree(std::move(root), manifest->file_table());
  const std::vector<storage::Difference> differences =
      storage::compare(tree, *manifest, open_state_folder(options.peer.state_dir).secrets_path());
  for (const storage::Difference& difference : differences) {
    JsonLine::Fields fields{{"kind", difference.name()}};
    add_name(fields, "path", difference.path);
    print_line(options.peer.json
                   ? JsonLine("difference", std::move(fields)).dump()
                   : printable(fmt::format("{} {}", tree.root().path_of(difference.path).native(),
                                           difference.phrase())));
  }
  if (!differences.empty()) {
    throw Error(fmt::format("{} differs from the share in {}{}; `fetch {}` mends the share's files",
                            options.path, differences.size(), differences.size() == 1 ? " place" : " places",
                            storage::is_block_device(tree.root()) ? "--overwrite-device" : "--update"));
  }
  print_line(options.peer.json ? JsonLine("verified", {{"path", options.path},
                                                       {"bytes", manifest->selection()->file_bytes}})
                                     .dump()
                               : printable(fmt::format("{} matches the share", options.path)));
}

}  // namespace freshet::tools
