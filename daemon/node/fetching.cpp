#include "daemon/base/text.hpp"
#include "daemon/node/copy_check.hpp"
#include "daemon/node/file_shares.hpp"
#include "daemon/store/reuse.hpp"
#include "daemon/store/walk.hpp"

namespace freshet::node {
namespace {

OpenedStore open_mirror(const Path& target, const std::optional<Digest>& verified_as,
                        const store::StateFolder& state, const share::Manifest& manifest, Backend& backend,
                        const std::stop_token& stop) {
  store::Draft::end_commit(target, manifest, state);
  const auto tree = std::make_shared<const store::Tree>(store::open_root(target), manifest.file_table());
  const auto [last_change, fault, was_read] = check_copy(*tree, manifest, state.path(), verified_as, stop);
  if (!fault.empty()) {
    throw Error(concat(target.native(), " already exists and is not this share (", fault,
                       "); name another path with -o, and this one with --reuse if it is an older version"));
  }
  if (was_read) {
    store::Draft::discard(target, state);
    tree->root().sync_file_system();  // It may have been copied there only just now.
  }
  share::BlockSet found(manifest.geometry());
  for (std::uint64_t index = 0; index < manifest.geometry().blocks(); ++index) {
    if (!manifest.is_zero(BlockIndex{index})) found.insert(BlockIndex{index});
  }
  const auto stream = std::make_shared<store::ServedTree>(tree, last_change);
  return {store::open_block_store(manifest, stream, backend, kBlockCacheBytes), std::move(found)};
}

std::shared_ptr<store::DraftFolder> open_draft_folder(const FetchRequest& request) {
  struct Leased {
    Leased(std::shared_ptr<void> held, const Path& target) : lease(std::move(held)), folder(target) {}

    std::shared_ptr<void> lease;  // First, so that it goes last.
    store::DraftFolder folder;
  };
  const auto leased = std::make_shared<Leased>(request.lease, request.target);
  return {leased, &leased->folder};
}

}  // namespace

void check_target(const Path& target) {
  if (is_present(target)) {
    store::open_root(target);
  } else {
    const store::DraftFolder trial(target);
  }
}

ShareSettings prepare_fetch(const FetchRequest& request, const store::StateFolder& state) {
  ShareSettings settings{request.link.ticket, request.link.hints};
  if (!request.reuse.empty()) store::open_root(request.reuse);
  std::shared_ptr<store::DraftFolder> folder;
  if (!is_present(request.target)) folder = open_draft_folder(request);

  settings.manifest = state.load_manifest(request.link.ticket.content_id);
  if (!settings.manifest)
    settings.keep_manifest = [state](const share::Manifest& whole) { state.save_manifest(whole); };
  // Asked again, as the fetch that held the lock may just have finished.
  if (!folder || is_present(request.target)) {
    store::open_root(request.target);
    settings.needs_whole_manifest = true;
    settings.open_store = std::bind_front(open_mirror, request.target, request.verified_as, state);
    return settings;
  }
  settings.needs_whole_manifest = !request.reuse.empty() || folder->has_deposits() ||
                                  store::Draft::needs_salvage(*folder, request.link.ticket.content_id, state);
  settings.open_store = [folder, state, old = request.reuse](const share::Manifest& manifest,
                                                             Backend& backend, const std::stop_token& stop) {
    const auto draft = std::make_shared<store::Draft>(folder, manifest, state, stop);
    if (!old.empty()) store::reuse(old, manifest, *draft, stop);
    const auto deposits = std::make_shared<store::DepositFile>(folder, manifest);
    return OpenedStore{store::open_block_store(manifest, draft, backend, kBlockCacheBytes), draft->written(),
                       deposits, deposits->recover()};
  };
  return settings;
}

}  // namespace freshet::node
