#include "daemon/manifest/manifest.hpp"

#include "core/digest/parsha256.hpp"
#include "core/digest/sha256.hpp"
#include "daemon/manifest/merkle.hpp"

namespace freshet::manifest {
namespace {

// These bytes are authentic, so whatever is wrong with them is the publisher's doing.
template <class Read>
auto blaming_the_manifest(Read read) {
  try {
    return read();
  } catch (const InvalidData& error) {
    throw ManifestFault(error.what());
  }
}

}  // namespace

Manifest::Manifest(Bytes header_bytes)
    : header_bytes_(std::move(header_bytes)),
      content_id_(sha256(header_bytes_)),
      header_(blaming_the_manifest([this] { return decode_header(header_bytes_); })),
      pages_(header_.pages()) {}

std::shared_ptr<Manifest> Manifest::whole(EncodedManifest encoded) {
  auto manifest = std::make_shared<Manifest>(std::move(encoded.header));
  if (encoded.pages.size() != manifest->pages_.size()) throw ManifestFault("pages are missing");
  const MerkleTree tree(encoded.pages);
  if (tree.root() != manifest->header_.pages_root) throw ManifestFault("the pages do not match the header");
  for (std::uint32_t index = 0; index < encoded.pages.size(); ++index) {
    manifest->add_page({index, std::move(encoded.pages[index]), tree.proof(index)});
  }
  return manifest;
}

bool Manifest::is_authentic(const Page& page) const {
  return is_merkle_page(header_.pages_root, pages_.size(), page.index, page.body, page.proof);
}

void Manifest::validate_page(const Page& page) const {
  blaming_the_manifest([&] {
    if (page.index < header_.file_pages) {
      validate(page.body.size() <= kMaxFilePageBytes, "a page of the file table is too long");
    } else if (page.index >= header_.first_generator_page() && page.index < header_.end_of_generators()) {
      const std::uint32_t before = (page.index - header_.first_generator_page()) * kGeneratorsPerPage;
      const std::size_t count = std::min(kGeneratorsPerPage, geometry().block_words - before);
      validate(page.body.size() == count * header_.group->element_bytes(),
               "a generator page has the wrong length");
    } else {
      BlockPage(header_, block_pages_before(page.index), page.body)
          .validate_contents(geometry().block_bytes());
    }
  });
}

void Manifest::add_page(Page page) {
  std::unique_ptr<const Page>& slot = pages_.at(page.index);
  require(slot == nullptr, "a page is added once");
  slot = std::make_unique<const Page>(std::move(page));
  while (pages_held_ < pages_.size() && pages_[pages_held_] != nullptr) ++pages_held_;
}

std::uint32_t Manifest::block_pages_before(std::uint32_t index) const {
  if (index <= header_.file_pages) return 0;
  return header_.first_generator_page() - header_.file_pages + index -
         std::min(index, header_.end_of_generators());
}

std::uint32_t Manifest::generations_described() const {
  return std::min(geometry().generations(), block_pages_before(pages_held_) * header_.generations_per_page());
}

const Page& Manifest::page(std::uint32_t index) const {
  require(pages_.at(index) != nullptr, "a page is read only after it has come");
  return *pages_[index];
}

FileTable Manifest::decode_all_entries() const {
  std::vector<ByteView> bodies;
  bodies.reserve(header_.file_pages);
  for (std::uint32_t index = 0; index < header_.file_pages; ++index) bodies.emplace_back(page(index).body);
  return blaming_the_manifest([&] { return decode_file_pages(bodies, header_); });
}

std::shared_ptr<const Selection> Manifest::selection() const {
  const std::scoped_lock lock(decoding_);
  if (!selection_)
    selection_ = std::make_shared<const Selection>(Selection::of(decode_all_entries(), filter_, geometry()));
  return selection_;
}

std::shared_ptr<const FileTable> Manifest::file_table() const {
  const std::shared_ptr<const Selection> owner = selection();
  return {owner, &owner->table};
}

std::shared_ptr<const HashKey> Manifest::hash_key() const {
  if (header_.generators == Generators::kPublic)
    return HashKey::derive_public(*header_.group, geometry().block_words);
  Bytes generators;
  for (std::uint32_t index = header_.first_generator_page(); index < header_.end_of_generators(); ++index) {
    append(generators, page(index).body);
  }
  return blaming_the_manifest(
      [&] { return std::make_shared<const HashKey>(*header_.group, std::move(generators)); });
}

std::pair<BlockPage, std::size_t> Manifest::locate(BlockIndex block) const {
  const auto number = static_cast<std::uint32_t>(raw(block) / header_.blocks_per_page());
  return {BlockPage(header_, number, page(header_.block_page_index(number)).body),
          raw(block) % header_.blocks_per_page()};
}

bool Manifest::is_zero(BlockIndex block) const {
  const auto [on_page, position] = locate(block);
  return on_page.is_zero(position);
}

bool Manifest::matches(BlockIndex block, ByteView padded_bytes) const {
  return is_zero(block) ? is_all_zero(padded_bytes)
                        : parsha256(padded_bytes, kBlockDigestParams) == digest(block);
}

Digest Manifest::digest(BlockIndex block) const {
  const auto [on_page, position] = locate(block);
  return on_page.digest(position);
}

std::optional<std::uint64_t> Manifest::rolling_checksum(BlockIndex block) const {
  const auto [on_page, position] = locate(block);
  return header_.is_first_version() ? std::nullopt : std::optional(on_page.checksum(position));
}

BlockMask Manifest::zero_blocks(Generation generation) const {
  const auto [on_page, first] = locate(geometry().block(generation, 0));
  return on_page.zero_blocks(first, geometry().blocks_in(generation));
}

ByteView Manifest::hashes(BlockIndex first, std::size_t count) const {
  const auto [on_page, position] = locate(first);
  return on_page.hashes(position, count);
}

}  // namespace freshet::manifest
