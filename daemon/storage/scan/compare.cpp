#include "daemon/storage/scan/compare.hpp"

#include "daemon/storage/block_device.hpp"
#include "daemon/storage/download/directory_builder.hpp"
#include "daemon/storage/file_system.hpp"
#include "daemon/storage/scan/walk.hpp"

namespace freshet::storage {
namespace {

using Kind = Difference::Kind;

struct Wording {
  const char* name;
  const char* phrase;
};

constexpr std::array<Wording, 7> kWordings{{{"missing", "is missing"},
                                            {"extra", "is not in the share"},
                                            {"kind", "is another kind of thing"},
                                            {"size", "has another size"},
                                            {"link", "leads elsewhere"},
                                            {"content", "has other content"},
                                            {"permissions", "has other permissions"}}};

std::optional<Kind> difference_in_status(const manifest::Entry& wanted,
                                         const std::optional<manifest::Entry>& found) {
  if (!found || found->kind != wanted.kind) return Kind::kKind;
  if (found->size != wanted.size) return Kind::kSize;
  if (found->link_target != wanted.link_target) return Kind::kLinkTarget;
  return std::nullopt;
}

bool have_same_bytes(const File& one, const File& other) {
  Bytes mine(std::size_t{1} << 18);
  Bytes theirs(mine.size());
  for (std::uint64_t offset = 0;; offset += mine.size()) {
    const std::size_t count = one.read_at(offset, mine);
    if (other.read_at(offset, theirs) != count || mine != theirs) return false;
    if (count < mine.size()) return true;
  }
}

class Comparer {
 public:
  Comparer(const Tree& tree, const manifest::Manifest& manifest, const Path& secrets,
           const std::stop_token& stop)
      : tree_(tree),
        table_(tree.table()),
        manifest_(manifest),
        exclusions_(tree.root(), secrets),
        stop_(stop),
        verdicts_(table_.size(), Kind::kMissing) {}

  std::vector<Difference> run(Depth depth) {
    if (!compare_name("", tree_.root().status())) return {{"", Kind::kKind}};
    walk(tree_.root(), std::bind_front(&Comparer::compare_name, this), [this](const std::string& path) {
      const std::optional<std::size_t> entry = manifest::find_entry(table_, path);
      const bool stands_in = entry && table_[*entry].kind != manifest::EntryKind::kSymlink;
      return stands_in ? tree_.symlinks().destination(path) : std::nullopt;
    });
    if (depth == Depth::kContent) {
      if (is_block_device(tree_.root())) drop_device_cache(tree_.root());
      compare_blocks();
      compare_hard_links();
    }
    for (std::size_t i = 0; i < table_.size(); ++i) {
      if (const std::optional<Kind> kind = verdicts_[i]) differences_.push_back({table_[i].path, *kind});
    }
    std::ranges::sort(differences_, {}, &Difference::path);
    return std::move(differences_);
  }

 private:
  void stop_if_asked() const {
    if (stop_.stop_requested()) throw Error("the comparison was stopped");
  }

  // Whether it is of the right kind.
  bool compare_name(const std::string& path, const struct stat& status) {
    stop_if_asked();
    const std::optional<std::size_t> entry = manifest::find_entry(table_, path);
    if (!entry) {
      if (exclusions_.reason(path, status) == nullptr && path != kLostAndFound)
        differences_.push_back({path, Kind::kExtra});
      return false;
    }
    std::optional<Kind>& verdict = verdicts_[*entry];
    const manifest::Entry& wanted = manifest::resolve_hard_link(table_, table_[*entry]);
    std::optional<manifest::Entry> found = describe(tree_.root(), path, status);
    // What follows the image on a device does not count, and nor does the mode of its node.
    const bool is_device = found && S_ISBLK(status.st_mode);
    if (is_device) found->size = std::min(found->size, wanted.size);
    verdict = difference_in_status(wanted, found);
    if (!verdict && !is_device && !has_right_mode(wanted, status.st_mode & ALLPERMS))
      verdict = Kind::kPermissions;
    return verdict != Kind::kKind;
  }

  [[nodiscard]] bool has_right_mode(const manifest::Entry& wanted, mode_t mode) const {
    if (wanted.kind == manifest::EntryKind::kSymlink) return true;
    if (wanted.kind == manifest::EntryKind::kFile) return (mode & ~S_ISVTX) == wanted.mode;
    // A team's folder hands this bit down to every folder that is made in it.
    struct stat parent{};
    if ((mode & S_ISGID) != 0 && stat((tree_.root().path_of(wanted.path) / "..").c_str(), &parent) == 0)
      mode &= ~(parent.st_mode & S_ISGID);
    if (mode == wanted.mode || !wanted.path.empty()) return mode == wanted.mode;
    // The top folder may have been there before the fetch, which never opens it wider. A volume's is often
    // not the user's to change at all.
    return narrowed_mode(mode & ~(S_ISUID | S_ISGID), wanted) == mode || is_mount_point(tree_.root().path());
  }

  [[nodiscard]] bool is_blamed(std::size_t entry) const {
    return verdicts_[entry].value_or(Kind::kPermissions) < Kind::kPermissions;
  }

  void blame(std::size_t entry) {
    if (!is_blamed(entry)) verdicts_[entry] = Kind::kContent;
  }

  [[nodiscard]] std::vector<manifest::Extent> extents_in(BlockIndex block) const {
    return manifest::extents_of(table_, manifest_.geometry().offset_of(block),
                                manifest_.geometry().bytes_in(block));
  }

  void compare_blocks() {
    const manifest::Geometry& geometry = manifest_.geometry();
    const std::shared_ptr<const manifest::Selection> selection = manifest_.selection();
    std::vector<manifest::Mark> marks(table_.size());
    std::vector<BlockIndex> suspects;
    Bytes bytes(geometry.block_bytes());
    for (std::uint64_t index = 0; index < geometry.blocks(); ++index) {
      stop_if_asked();
      const BlockIndex block{index};
      const bool is_zero = manifest_.is_zero(block);
      if (selection->skipped.contains(block) ||
          (is_zero && tree_.is_hole(geometry.offset_of(block), geometry.bytes_in(block))))
        continue;
      for (const std::size_t entry : tree_.read(geometry.offset_of(block), bytes)) {
        if (!is_blamed(entry)) tree_.throw_if_closed(entry);
        blame(entry);
      }
      for (const manifest::Extent& extent : extents_in(block)) {
        manifest::add_mark(marks[extent.entry],
                           manifest::mark_of(manifest_.header(), extent,
                                             ByteView(bytes).subspan(extent.in_range, extent.size)));
      }
      if (!manifest_.matches(block, bytes)) suspects.push_back(block);
    }
    // Only marks can tell whether our part of a mixed block is right.
    for (const BlockIndex block : suspects) {
      if (!blame_by_marks(block, marks) && !selection->mixed.contains(block)) blame_all_in(block);
    }
  }

  // Whether any file's is wrong.
  bool blame_by_marks(BlockIndex block, std::span<const manifest::Mark> marks) {
    bool is_explained = false;
    for (const manifest::Extent& extent : extents_in(block)) {
      if (manifest::has_mark(manifest_.header(), table_[extent.entry], marks[extent.entry])) continue;
      blame(extent.entry);
      is_explained = true;
    }
    return is_explained;
  }

  void blame_all_in(BlockIndex block) {
    const std::vector<manifest::Extent> extents = extents_in(block);
    if (extents.empty()) throw manifest::ManifestFault("the padding between two files is not zero");
    for (const manifest::Extent& extent : extents) blame(extent.entry);
  }

  // A separate file with the same bytes will do: not every disk has hard links.
  void compare_hard_links() {
    for (std::size_t i = 0; i < table_.size(); ++i) {
      if (table_[i].kind != manifest::EntryKind::kHardLink || is_blamed(i)) continue;
      stop_if_asked();
      const std::size_t first = manifest::find_entry(table_, table_[i].link_target).value();
      const Tree::FileRef file = is_blamed(first) ? nullptr : tree_.open(first);
      const Tree::FileRef link = tree_.open(i);
      if (!file || !link || !(is_same_file(file->status(), link->status()) || have_same_bytes(*file, *link)))
        blame(i);
    }
  }

  const Tree& tree_;
  const manifest::FileTable& table_;
  const manifest::Manifest& manifest_;
  Exclusions exclusions_;
  const std::stop_token& stop_;
  std::vector<std::optional<Kind>> verdicts_;
  std::vector<Difference> differences_;
};

}  // namespace

const char* Difference::name() const { return kWordings.at(raw(kind)).name; }
const char* Difference::phrase() const { return kWordings.at(raw(kind)).phrase; }

std::vector<Difference> compare(const Tree& tree, const manifest::Manifest& manifest, const Path& secrets,
                                const std::stop_token& stop, Depth depth) {
  return Comparer(tree, manifest, secrets, stop).run(depth);
}

}  // namespace freshet::storage
