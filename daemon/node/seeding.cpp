#include "daemon/base/log.hpp"
#include "daemon/node/copy_check.hpp"
#include "daemon/node/file_shares.hpp"
#include "daemon/node/link_warnings.hpp"
#include "daemon/store/file_system.hpp"
#include "daemon/store/served_tree.hpp"
#include "daemon/store/walk.hpp"

namespace freshet::node {
namespace {

// Publisher generators are random, so equal content gives different manifests; its digests tell.
bool has_same_content(const share::Manifest& one, const share::Manifest& other) {
  if (one.geometry() != other.geometry() || one.header().file_pages != other.header().file_pages)
    return false;
  for (std::uint32_t page = 0; page < one.header().file_pages; ++page) {
    if (one.page(page).body != other.page(page).body) return false;
  }
  for (std::uint64_t index = 0; index < one.geometry().blocks(); ++index) {
    const BlockIndex block{index};
    if (one.is_zero(block) != other.is_zero(block)) return false;
    if (!one.is_zero(block) && one.digest(block) != other.digest(block)) return false;
  }
  return true;
}

// A change can leave a file's status as it was, so once one is found the next seed must not go by that.
std::shared_ptr<store::ServedTree> serve(const std::shared_ptr<const store::Tree>& tree,
                                         store::ChangeTime good_at, const store::Verified& verified,
                                         const store::StateFolder& state) {
  return std::make_shared<store::ServedTree>(tree, good_at, verified, [state, source = tree->root().path()] {
    try {
      state.doubt_seed(source);
    } catch (const Error& error) {
      log::warn(error.what());
    }
  });
}

class Source {
 public:
  Source(File root, const SeedRequest& request, const store::StateFolder& state)
      : request_(request),
        state_(state),
        survey_(store::survey(root, state.secrets_path(), request.follow)),
        table_(std::make_shared<share::FileTable>(std::move(survey_.table))),
        geometry_(share::choose_geometry(*table_, request.options)),
        tree_(std::make_shared<const store::Tree>(std::move(root), table_, request.follow)),
        checksums_(std::make_shared<store::BlockChecksums>(geometry_.blocks())) {
    require_more_than_outside_links(*table_, path());
  }

  store::SeedRecord current_record(Backend& backend, WorkerPool& workers) {
    std::optional<store::SeedRecord> stored = state_.load_seed(path());
    if (stored && !has_requested_shape(stored->manifest->header())) stored.reset();
    const auto& [fingerprint, last_change] = survey_.fingerprint;
    verified_ = {fingerprint, true};
    if (stored && stored->fingerprint == fingerprint) return std::move(*stored);

    verified_.is_reliable = store::make_changes_visible(*tree_, last_change);
    // Or a power cut could keep a file's times and lose its bytes.
    auto synced = std::async(std::launch::async, [this] {
      if (verified_.is_reliable) store::sync_tree(*tree_);
    });
    store::SeedRecord record{verified_.for_later_runs(), secure_random<sizeof(share::Secret)>(),
                             hash(backend, workers)};
    synced.get();
    if (stored && has_same_content(*stored->manifest, *record.manifest)) {
      record.secret = stored->secret;
      record.manifest = std::move(stored->manifest);
    }
    state_.save_seed(path(), record);
    return record;
  }

  [[nodiscard]] StoreOpener opener() const {
    std::vector<std::string> warnings = outside_link_warnings(*table_, path());
    warnings.insert(warnings.begin(), survey_.skipped.begin(), survey_.skipped.end());
    return [stream = serve(tree_, survey_.fingerprint.last_change, verified_, state_), checksums = checksums_,
            warnings](const share::Manifest& manifest, Backend& backend, const std::stop_token& /*stop*/) {
      return OpenedStore{
          .store = store::open_block_store(manifest, stream, backend, kBlockCacheBytes, checksums),
          .warnings = warnings};
    };
  }

 private:
  [[nodiscard]] const Path& path() const { return tree_->root().path(); }

  [[nodiscard]] bool has_requested_shape(const share::Header& header) const {
    return header.group == request_.options.group && header.geometry == geometry_ &&
           header.generators == request_.generators.value_or(header.generators);
  }

  [[noreturn]] static void throw_changed(const Path& path) {
    throw Error(concat(path.native(), " changed while it was being hashed; seed it once it is finished"));
  }

  std::shared_ptr<share::Manifest> hash(Backend& backend, WorkerPool& workers) {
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
    share::PublishOptions options = request_.options;
    const bool on_gpu = request_.generators != share::Generators::kPublisher &&
                        backend.prepare_gpu_hashing(geometry_.stream_bytes);
    options.generators =
        request_.generators.value_or(on_gpu ? share::Generators::kPublic : share::Generators::kPublisher);
    auto manifest = share::Manifest::whole(
        share::publish(*table_, {read, is_hole}, options, backend, workers, request_.on_progress));
    if (store::survey_fingerprint(tree_->root(), state_.secrets_path(), request_.follow) !=
        survey_.fingerprint.digest)
      throw_changed(path());
    return manifest;
  }

  const SeedRequest& request_;
  const store::StateFolder& state_;
  store::Survey survey_;
  store::Verified verified_;
  std::shared_ptr<share::FileTable> table_;
  share::Geometry geometry_;
  std::shared_ptr<const store::Tree> tree_;
  std::shared_ptr<store::BlockChecksums> checksums_;
};

}  // namespace

ShareSettings prepare_known_seed(const Path& source, store::Follow follow, const share::Ticket& ticket,
                                 const Digest& verified_as, const store::StateFolder& state) {
  const auto open = [=](const share::Manifest& manifest, Backend& backend, const std::stop_token& stop) {
    const auto tree =
        std::make_shared<const store::Tree>(store::open_root(source), manifest.file_table(), follow);
    const CopyCheck check = check_copy(*tree, manifest, state.secrets_path(), verified_as, stop);
    if (!check.fault.empty()) {
      throw Error(concat(source.native(), " has changed (", check.fault,
                         "); restore it, or add it again for a new link"));
    }
    return OpenedStore{
        .store = store::open_block_store(
            manifest, serve(tree, check.last_change, check.verified, state), backend, kBlockCacheBytes,
            std::make_shared<store::BlockChecksums>(manifest.geometry().blocks())),
        .warnings = outside_link_warnings(tree->table(), source)};
  };
  ShareSettings settings{.ticket = ticket,
                         .manifest = state.load_manifest(ticket.content_id),
                         .engine = {.holds_everything = true},
                         .open_store = open,
                         .needs_whole_manifest = true};
  if (!settings.manifest) throw Error(concat("the manifest of ", source.native(), " is lost; add it again"));
  return settings;
}

share::Link link_to(const share::Ticket& ticket, const Path& source, std::vector<HostPort> hints) {
  // "folder/" and "." have names too.
  std::error_code unnamed;
  const bool has_name = share::is_plain_name(source.filename().native());
  return {ticket, (has_name ? source : std::filesystem::canonical(source, unnamed)).filename(),
          std::move(hints)};
}

ShareSettings prepare_seed(File source, const SeedRequest& request, const store::StateFolder& state,
                           Backend& backend, WorkerPool& workers) {
  Source surveyed(std::move(source), request, state);
  const store::SeedRecord record = surveyed.current_record(backend, workers);
  return {.ticket = {record.manifest->content_id(), record.secret},
          .manifest = record.manifest,
          .engine = {.holds_everything = true},
          .open_store = surveyed.opener()};
}

}  // namespace freshet::node
