#include "daemon/node/file_shares.hpp"

#include "daemon/base/text.hpp"
#include "daemon/store/target_file.hpp"

namespace freshet::node {
namespace {

share::Geometry geometry_for(share::FileTable table, const SeedRequest& request) {
  return share::choose_geometry(table, request.options);
}

bool has_requested_shape(const store::SeedRecord& record, share::FileTable table,
                         const SeedRequest& request) {
  const share::Header header = share::decode_header(record.manifest.header);
  return header.group == request.options.group &&
         header.geometry == geometry_for(std::move(table), request) &&
         (!request.generators_chosen || header.generators == request.options.generators);
}

store::SeedRecord hash_source(const store::SourceFile& source, const SeedRequest& request,
                              store::BlockChecksums& checksums, Backend& backend, WorkerPool& workers) {
  const auto changed = [&] {
    return Error(
        concat(source.path().native(), " changed while it was being hashed; seed it once it is finished"));
  };
  const std::size_t block_bytes = geometry_for(source.file_table(), request).block_bytes();
  const auto read = [&](std::uint64_t offset, MutableBytes block) {
    if (!source.read(offset, block)) throw changed();
    checksums.remember(BlockIndex{offset / block_bytes}, block);
  };
  store::SeedRecord record{source.fingerprint(), secure_random<sizeof(share::Secret)>()};
  record.manifest =
      share::publish(source.file_table(), read, request.options, backend, workers, request.on_progress);
  if (source.fingerprint() != record.fingerprint) throw changed();
  return record;
}

// Publisher generators are random, so equal content gives different manifests; its digests tell.
bool has_same_content(const share::EncodedManifest& one, const share::EncodedManifest& other) {
  const auto first = share::Manifest::whole(one);
  const auto second = share::Manifest::whole(other);
  if (first->geometry() != second->geometry() || first->file_table() != second->file_table()) return false;
  for (std::uint64_t block = 0; block < first->geometry().blocks(); ++block) {
    if (first->digest(BlockIndex{block}) != second->digest(BlockIndex{block})) return false;
  }
  return true;
}

store::SeedRecord current_record(const store::SourceFile& source, const SeedRequest& request,
                                 const store::StateFolder& state, store::BlockChecksums& checksums,
                                 Backend& backend, WorkerPool& workers) {
  std::optional<store::SeedRecord> stored = state.load_seed(source.path());
  if (stored && !has_requested_shape(*stored, source.file_table(), request)) stored.reset();
  if (stored && stored->fingerprint == source.fingerprint()) return std::move(*stored);

  store::SeedRecord record = hash_source(source, request, checksums, backend, workers);
  if (stored && has_same_content(stored->manifest, record.manifest)) {
    record.secret = stored->secret;
    record.manifest = std::move(stored->manifest);
  }
  state.save_seed(source.path(), record);
  return record;
}

}  // namespace

ShareSettings prepare_seed(std::shared_ptr<store::SourceFile> source, const SeedRequest& request,
                           const store::StateFolder& state, Backend& backend, WorkerPool& workers) {
  const auto checksums =
      std::make_shared<store::BlockChecksums>(geometry_for(source->file_table(), request).blocks());
  store::SeedRecord record = current_record(*source, request, state, *checksums, backend, workers);
  ShareSettings settings{.manifest = share::Manifest::whole(std::move(record.manifest)),
                         .holds_everything = true};
  settings.ticket = {settings.manifest->content_id(), record.secret};
  settings.open_store = [source = std::move(source), checksums](const share::Manifest& manifest,
                                                                Backend& with) {
    return store::open_block_store(manifest, source, with, kBlockCacheBytes, checksums);
  };
  return settings;
}

ShareSettings prepare_fetch(const share::Link& link, const Path& target) {
  ShareSettings settings{link.ticket, link.hints};
  settings.open_store = [file = std::make_shared<store::TargetFile>(target)](const share::Manifest& manifest,
                                                                             Backend& with) {
    file->prepare(manifest.file_table());
    return store::open_block_store(manifest, file, with, kBlockCacheBytes);
  };
  return settings;
}

}  // namespace freshet::node
