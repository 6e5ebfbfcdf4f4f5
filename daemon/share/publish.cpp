#include "daemon/share/publish.hpp"

#include <deque>

#include "core/digest/parsha256.hpp"
#include "core/hash/publisher_key.hpp"
#include "daemon/base/text.hpp"
#include "daemon/share/merkle.hpp"

namespace freshet::share {
namespace {

// Read at a time by one worker. A card needs many blocks to fill it; a core wants them in its cache.
constexpr std::size_t kPublicBatchBytes = std::size_t{16} << 20;
constexpr std::size_t kPublisherBatchBytes = std::size_t{2} << 20;

class BlockDescriber {
 public:
  BlockDescriber(const Header& header, const StreamReader& read, Backend& backend)
      : header_(header), read_(read), backend_(backend) {
    if (header.generators == Generators::kPublisher) {
      publisher_key_.emplace(*header.group, header.geometry.block_words);
    } else {
      public_key_ = HashKey::derive_public(*header.group, header.geometry.block_words);
    }
  }

  [[nodiscard]] std::vector<Bytes> generator_pages() const {
    std::vector<Bytes> pages;
    if (!publisher_key_) return pages;
    const Bytes generators = publisher_key_->generators();
    const std::size_t page_bytes = kGeneratorsPerPage * header_.group->element_bytes();
    for (ByteView rest = generators; !rest.empty(); rest = rest.subspan(pages.back().size())) {
      const ByteView page = rest.first(std::min(page_bytes, rest.size()));
      pages.emplace_back(page.begin(), page.end());
    }
    return pages;
  }

  [[nodiscard]] Bytes block_page(std::uint32_t page) const {
    const std::size_t count = BlockPage::blocks_on(header_, page);
    const std::size_t batch =
        (publisher_key_ ? kPublisherBatchBytes : kPublicBatchBytes) / header_.geometry.block_bytes();
    std::vector<bool> zero;
    Bytes hashes;
    std::vector<Digest> digests;
    while (zero.size() < count) {
      Payloads blocks;
      while (blocks.size() < batch && zero.size() < count) {
        blocks.push_back(
            read_block(BlockIndex{std::uint64_t{page} * header_.blocks_per_page() + zero.size()}));
        zero.push_back(is_all_zero(blocks.back()->bytes()));
      }
      append(hashes, hash(blocks));
      std::ranges::copy(backend_.digest(kBlockDigestParams, blocks), std::back_inserter(digests));
    }
    return BlockPage::encode(zero, hashes, digests);
  }

 private:
  [[nodiscard]] PayloadRef read_block(BlockIndex block) const {
    const Geometry& geometry = header_.geometry;
    PayloadDraft draft = backend_.allocate(geometry.block_bytes());
    read_(geometry.offset_of(block), draft.bytes.first(geometry.bytes_in(block)));
    std::ranges::fill(draft.bytes.subspan(geometry.bytes_in(block)), 0);
    return std::move(draft.payload);
  }

  [[nodiscard]] Bytes hash(const Payloads& blocks) const {
    if (!publisher_key_) return backend_.hash(*public_key_, blocks);
    Bytes hashes;
    for (const PayloadRef& block : blocks) {
      append(hashes, publisher_key_->hash(WordView(block->bytes(), header_.geometry.block_words)));
    }
    return hashes;
  }

  const Header& header_;
  const StreamReader& read_;
  Backend& backend_;
  std::optional<PublisherKey> publisher_key_;
  std::shared_ptr<const HashKey> public_key_;
};

// Pages under way. They borrow from the publishing frame, so it waits for them even when it unwinds.
struct PagesUnderWay {
  PagesUnderWay() = default;
  PagesUnderWay(const PagesUnderWay&) = delete;
  PagesUnderWay& operator=(const PagesUnderWay&) = delete;
  ~PagesUnderWay() {
    for (const std::future<Bytes>& page : queue) {
      if (page.valid()) page.wait();
    }
  }

  std::deque<std::future<Bytes>> queue;
};

}  // namespace

Geometry choose_geometry(FileTable& table, const PublishOptions& options) {
  Geometry geometry{options.block_words, options.generation_blocks};
  try {
    validate_geometry(geometry);
    const std::uint64_t words = ceil_div(lay_out(table, geometry.block_bytes()), kSourceWordBytes);
    geometry.block_words =
        static_cast<std::uint32_t>(std::clamp<std::uint64_t>(words, 1, options.block_words));
    geometry.stream_bytes = lay_out(table, geometry.block_bytes());
    validate_geometry(geometry);
  } catch (const InvalidData& error) {
    throw Error(concat(error.what(), "; choose another --block-words or --generation-blocks"));
  }
  return geometry;
}

EncodedManifest publish(FileTable table, const StreamReader& read, const PublishOptions& options,
                        Backend& backend, WorkerPool& workers, const PublishProgress& progress) {
  Header header{options.group, options.generators, choose_geometry(table, options)};
  std::vector<Bytes> pages = encode_file_pages(table);
  header.entries = static_cast<std::uint32_t>(table.size());
  header.file_pages = static_cast<std::uint32_t>(pages.size());

  const BlockDescriber describer(header, read, backend);
  const std::uint32_t block_pages = header.block_pages();
  const std::uint64_t total_bytes = header.geometry.stream_bytes;
  PagesUnderWay under_way;
  for (std::uint32_t done = 0, started = 0; done < block_pages; ++done) {
    for (; started < std::min(block_pages, done + workers.size() + 1); ++started) {
      under_way.queue.push_back(
          workers.submit([&describer, started] { return describer.block_page(started); }));
    }
    pages.push_back(under_way.queue.front().get());
    under_way.queue.pop_front();
    const BlockIndex next{std::uint64_t{done + 1} * header.blocks_per_page()};
    if (progress) progress(std::min(total_bytes, header.geometry.offset_of(next)), total_bytes);
  }
  const std::vector<Bytes> generators = describer.generator_pages();
  pages.insert(pages.begin() + header.first_generator_page(), generators.begin(), generators.end());
  header.pages_root = MerkleTree(pages).root();
  return {encode_header(header), std::move(pages)};
}

}  // namespace freshet::share
