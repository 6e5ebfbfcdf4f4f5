#include "daemon/base/log.hpp"
#include "daemon/session/copy_check.hpp"
#include "daemon/session/file_shares.hpp"
#include "daemon/session/link_warnings.hpp"
#include "daemon/storage/block_device.hpp"
#include "daemon/storage/blocks/served_tree.hpp"
#include "daemon/storage/file_system.hpp"
#include "daemon/storage/scan/walk.hpp"

namespace freshet::session {
namespace {

// A folder's time moves whenever a temporary file comes and goes in it, which is no reason for a new link.
bool is_same_entry(manifest::Entry one, const manifest::Entry& other) {
  if (one.kind == manifest::EntryKind::kFolder) one.modified_ns = other.modified_ns;
  return one == other;
}

// Version 1 has no times, and no hard links.
bool has_same_names(const manifest::FileTable& scanned, const manifest::FileTable& stored) {
  return std::ranges::equal(scanned, stored, [&](const manifest::Entry& name, const manifest::Entry& old) {
    const manifest::Entry& now = manifest::resolve_hard_link(scanned, name);
    return std::tie(name.path, now.kind, now.mode, now.size, now.link_target) ==
           std::tie(old.path, old.kind, old.mode, old.size, old.link_target);
  });
}

// Publisher generators are random, so equal content gives different manifests; its digests tell.
bool has_same_content(const manifest::Manifest& one, const manifest::Manifest& other,
                      const manifest::FileTable& other_table) {
  if (one.geometry() != other.geometry() ||
      !std::ranges::equal(one.decode_all_entries(), other_table, is_same_entry))
    return false;
  for (std::uint64_t index = 0; index < one.geometry().blocks(); ++index) {
    const BlockIndex block{index};
    if (one.is_zero(block) != other.is_zero(block)) return false;
    if (!one.is_zero(block) && one.digest(block) != other.digest(block)) return false;
  }
  return true;
}

// A change can leave a file's status as it was, so once one is found the next seed must not go by that.
std::shared_ptr<storage::ServedTree> serve(const std::shared_ptr<const storage::Tree>& tree,
                                           storage::ChangeTime good_at, const storage::Verified& verified,
                                           const storage::StateFolder& state) {
  return std::make_shared<storage::ServedTree>(tree, good_at, verified,
                                               [state, source = tree->root().path()] {
                                                 try {
                                                   state.doubt_seed(source);
                                                 } catch (const Error& error) {
                                                   log::warn("{}", error.what());
                                                 }
                                               });
}

// Returns warnings.
std::vector<std::string> prepare_if_device(const File& source) {
  if (!storage::is_block_device(source)) return {};
  std::vector<std::string> warnings = storage::check_source_device(source);
  storage::drop_device_cache(source);
  return warnings;
}

class Source {
 public:
  Source(File root, const SeedRequest& request, const storage::StateFolder& state)
      : request_(request),
        state_(state),
        device_warnings_(prepare_if_device(root)),
        scan_(storage::scan_source(root, state.secrets_path(), request.rules)),
        table_(std::make_shared<manifest::FileTable>(std::move(scan_.table))),
        geometry_(manifest::choose_geometry(*table_, request.options)),
        tree_(std::make_shared<const storage::Tree>(std::move(root), table_, request.rules.follow)),
        checksums_(std::make_shared<storage::BlockChecksums>(geometry_.blocks())) {
    require_more_than_outside_links(*table_, path());
  }

  storage::SeedRecord current_record(Backend& backend, WorkerPool& workers) {
    std::optional<storage::SeedRecord> stored = state_.load_seed(path());
    if (stored && !has_requested_shape(*stored->manifest)) stored.reset();
    if (stored && stored->manifest->header().is_first_version()) {
      if (keeps_first_version(*stored)) return std::move(*stored);
      stored.reset();
    }
    const auto& [fingerprint, last_change] = scan_.fingerprint;
    verified_ = {fingerprint, true};
    if (stored && stored->fingerprint == fingerprint) return std::move(*stored);

    verified_.is_reliable = storage::make_changes_visible(*tree_, last_change);
    // Or a power cut could keep a file's times and lose its bytes.
    auto synced = std::async(std::launch::async, [this] {
      if (verified_.is_reliable) storage::sync_tree(*tree_);
    });
    storage::SeedRecord record{verified_.for_later_runs(), secure_random<sizeof(manifest::Secret)>(),
                               hash(backend, workers)};
    synced.get();
    if (stored && has_same_content(*stored->manifest, *record.manifest, *table_)) {
      record.secret = stored->secret;
      record.manifest = std::move(stored->manifest);
    }
    state_.save_seed(path(), record);
    return record;
  }

  [[nodiscard]] StoreOpener opener() const {
    std::vector<std::string> warnings = outside_link_warnings(*table_, path());
    warnings.insert(warnings.begin(), scan_.skipped.begin(), scan_.skipped.end());
    warnings.insert(warnings.end(), device_warnings_.begin(), device_warnings_.end());
    return [stream = serve(tree_, scan_.fingerprint.last_change, verified_, state_), checksums = checksums_,
            warnings](const manifest::Manifest& manifest, Backend& backend, const std::stop_token& /*stop*/) {
      return OpenedStore{
          .store = storage::open_block_store(manifest, stream, backend, kBlockCacheBytes, checksums),
          .warnings = warnings};
    };
  }

 private:
  [[nodiscard]] const Path& path() const { return tree_->root().path(); }

  [[nodiscard]] std::optional<manifest::Generators> requested_generators() const {
    if (request_.generators || !request_.rules.is_content_only) return request_.generators;
    return manifest::Generators::kPublic;
  }

  [[nodiscard]] bool has_requested_shape(const manifest::Manifest& stored) const {
    const manifest::Header& header = stored.header();
    const manifest::Geometry& geometry = header.geometry;
    const bool is_content_only =
        !header.is_first_version() && !stored.decode_all_entries().front().modified_ns;
    return header.group == request_.options.group &&
           geometry.generation_blocks == geometry_.generation_blocks &&
           geometry.block_words == request_.options.block_words_for(geometry.stream_bytes) &&
           header.generators == requested_generators().value_or(header.generators) &&
           is_content_only == !table_->front().modified_ns;
  }

  // If the source is still what that manifest describes, it is served as laid out there.
  bool keeps_first_version(storage::SeedRecord& stored) {
    const auto table = stored.manifest->file_table();
    if (!has_same_names(*table_, *table)) return false;
    const auto tree =
        std::make_shared<const storage::Tree>(tree_->root().duplicate(), table, request_.rules.follow);
    const CopyCheck check =
        check_copy(*tree, *stored.manifest, state_.secrets_path(), stored.fingerprint, {});
    if (!check.fault.empty()) return false;
    tree_ = tree;
    verified_ = check.verified;
    checksums_ = std::make_shared<storage::BlockChecksums>(stored.manifest->geometry().blocks());
    stored.fingerprint = verified_.for_later_runs();
    if (check.was_read) state_.save_seed(path(), stored);
    return true;
  }

  [[noreturn]] static void throw_changed(const Path& path) {
    throw Error(
        fmt::format("{} changed while it was being hashed; seed it once it is finished", path.native()));
  }

  std::shared_ptr<manifest::Manifest> hash(Backend& backend, WorkerPool& workers) {
    const auto read = [this](std::uint64_t offset, MutableBytes block) {
      if (const std::vector<std::size_t> lacking = tree_->read(offset, block); !lacking.empty()) {
        tree_->throw_if_closed(lacking.front());
        throw_changed(tree_->path_of(lacking.front()));
      }
      checksums_->remember(BlockIndex{offset / geometry_.block_bytes()}, block);
    };
    const auto is_hole = [this](std::uint64_t offset, std::size_t size) {
      return tree_->is_hole(offset, size);
    };
    manifest::PublishOptions options = request_.options;
    const bool on_gpu = requested_generators() != manifest::Generators::kPublisher &&
                        backend.prepare_gpu_hashing(geometry_.stream_bytes);
    options.generators = requested_generators().value_or(on_gpu ? manifest::Generators::kPublic
                                                                : manifest::Generators::kPublisher);
    auto manifest = manifest::Manifest::whole(
        manifest::publish(*table_, {read, is_hole}, options, backend, workers, request_.on_progress));
    // A write to a device is counted only once it has left the page cache.
    if (storage::is_block_device(tree_->root())) storage::sync_tree(*tree_);
    if (storage::scan_fingerprint(tree_->root(), state_.secrets_path(), request_.rules) !=
        scan_.fingerprint.digest)
      throw_changed(path());
    return manifest;
  }

  const SeedRequest& request_;
  const storage::StateFolder& state_;
  std::vector<std::string> device_warnings_;
  storage::SourceScan scan_;
  storage::Verified verified_;
  std::shared_ptr<manifest::FileTable> table_;
  manifest::Geometry geometry_;
  std::shared_ptr<const storage::Tree> tree_;
  std::shared_ptr<storage::BlockChecksums> checksums_;
};

}  // namespace

ShareSettings prepare_known_seed(const Path& source, storage::Follow follow, const manifest::Ticket& ticket,
                                 const Digest& verified_as, const storage::StateFolder& state) {
  const auto open = [=](const manifest::Manifest& manifest, Backend& backend, const std::stop_token& stop) {
    const auto tree =
        std::make_shared<const storage::Tree>(storage::open_source(source), manifest.file_table(), follow);
    const CopyCheck check = check_copy(*tree, manifest, state.secrets_path(), verified_as, stop);
    if (!check.fault.empty()) {
      throw Error(fmt::format("{} has changed ({}); restore it, or add it again for a new link",
                              source.native(), check.fault));
    }
    return OpenedStore{
        .store = storage::open_block_store(
            manifest, serve(tree, check.last_change, check.verified, state), backend, kBlockCacheBytes,
            std::make_shared<storage::BlockChecksums>(manifest.geometry().blocks())),
        .warnings = outside_link_warnings(tree->table(), source)};
  };
  ShareSettings settings{.ticket = ticket,
                         .manifest = state.load_manifest(ticket.content_id),
                         .engine = {.holds_everything = true},
                         .open_store = open,
                         .needs_whole_manifest = true};
  if (!settings.manifest)
    throw Error(fmt::format("the manifest of {} is lost; add it again", source.native()));
  return settings;
}

manifest::Link link_to(const manifest::Ticket& ticket, const Path& source, std::vector<HostPort> hints) {
  // "folder/" and "." have names too.
  std::error_code unnamed;
  const bool has_name = manifest::is_plain_name(source.filename().native());
  std::string name = (has_name ? source : std::filesystem::canonical(source, unnamed)).filename();
  // A daemon's network thread calls this, and must not wait for a disk. So only /dev is looked at.
  if (is_within(std::filesystem::absolute(source, unnamed), "/dev") && storage::is_block_device(source))
    name += ".img";
  return {ticket, std::move(name), std::move(hints)};
}

ShareSettings prepare_seed(File source, const SeedRequest& request, const storage::StateFolder& state,
                           Backend& backend, WorkerPool& workers) {
  Source scanned(std::move(source), request, state);
  const storage::SeedRecord record = scanned.current_record(backend, workers);
  return {.ticket = {record.manifest->content_id(), record.secret},
          .manifest = record.manifest,
          .engine = {.holds_everything = true},
          .open_store = scanned.opener()};
}

}  // namespace freshet::session
