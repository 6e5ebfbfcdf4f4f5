// Whole files, with every test on both the CPU and the GPU.
#include <filesystem>
#include <fstream>

#include <gtest/gtest.h>
#include <unistd.h>

#include "core/digest/sha256.hpp"
#include "tests/research/compress/chunks.hpp"
#include "tests/research/compress/reference.hpp"
#include "tools/research/common/streams.hpp"
#include "tools/research/compress/command.hpp"
#include "tools/research/compress/files.hpp"

namespace freshet::compress {
namespace {

Bytes compressed(Engine& engine, Codec codec, ByteView plain) {
  Bytes file(compressed_bound(plain.size()), 0xa5);
  file.resize(compress_memory(engine, codec, plain, file));
  return file;
}

Bytes decompressed(Engine& engine, ByteView file, std::size_t room) {
  Bytes plain(room, 0xa5);
  plain.resize(decompress_memory(engine, file, plain));
  return plain;
}

Source source_of(ByteView bytes) {
  return [bytes](MutableBytes out) mutable {
    const std::size_t size = std::min(out.size(), bytes.size());
    std::copy_n(bytes.begin(), size, out.begin());
    bytes = bytes.subspan(size);
    return size;
  };
}

// With good checksums, whatever the chunks hold.
Bytes forged_file(Codec codec, const std::vector<DamagedChunk>& chunks) {
  Ledger ledger(codec);
  Bytes file;
  append(file, ledger.file_header());
  for (const auto& [stored, plain_bytes] : chunks) {
    const auto stored_bytes = static_cast<std::uint32_t>(stored.size());
    Bytes record(record_bytes(stored_bytes));
    std::ranges::copy(stored, record.begin() + kRecordHeaderBytes);
    seal_record(ledger, static_cast<std::uint32_t>(plain_bytes), stored_bytes, record);
    append(file, record);
  }
  append(file, ledger.end_record());
  return file;
}

class Files : public testing::TestWithParam<BackendKind> {
 protected:
  void SetUp() override {
    try {
      engine = make_engine(backend);
    } catch (const Error& absent) {
      ASSERT_EQ(secure_getenv("FRESHET_REQUIRE_GPU"), nullptr) << absent.what();
      GTEST_SKIP() << absent.what();
    }
  }

  // Empty if the file is accepted.
  [[nodiscard]] std::string complaint_about(ByteView file) const {
    try {
      decompress_stream(*engine, source_of(file), [](ByteView) {});
      return "";
    } catch (const InvalidData& refusal) {
      return refusal.what();
    }
  }

  void expect_complaint(ByteView file, std::string_view words) const {
    const std::string complaint = complaint_about(file);
    EXPECT_NE(complaint.find(words), std::string::npos)
        << "wanted '" << words << "' in '" << complaint << "'";
  }

  void expect_round_trip(ByteView plain) const {
    for (const auto& [name, codec] : kCodecs) {
      const Bytes file = compressed(*engine, codec, plain);
      ASSERT_TRUE(file == compressed(*cpu, codec, plain)) << name << " " << plain.size();
      ASSERT_TRUE(std::ranges::equal(decompressed(*engine, file, plain.size()), plain))
          << name << " " << plain.size();
    }
  }

  void expect_twins_verdicts_on_damage(int trials) {
    for (const auto& [name, codec] : kCodecs) {
      for (int trial = 0; trial < trials; ++trial) {
        const DamagedChunk chunk = damaged_chunk(codec, rng);
        const Bytes file = forged_file(codec, {chunk});
        if (const std::optional<Bytes> plain = decoding_of(codec, chunk.stored, chunk.plain_bytes)) {
          ASSERT_TRUE(decompressed(*engine, file, plain->size()) == plain) << name << " " << trial;
        } else {
          expect_complaint(file, "chunk 0 does not decode");
        }
      }
    }
  }

  [[nodiscard]] static bool on_gpu() { return GetParam() == BackendKind::kGpu; }

  // The least budget, so that a few megabytes are many batches.
  BackendOptions backend{.kind = GetParam(), .memory_bytes = std::size_t{64} << 20};
  std::unique_ptr<Engine> engine;
  std::unique_ptr<Engine> cpu = make_cpu_engine();
  Rng rng{4};
  SampleMaker samples{4};
};

INSTANTIATE_TEST_SUITE_P(Compressed, Files, testing::Values(BackendKind::kCpu, BackendKind::kGpu),
                         [](const auto& kind) { return kind.param == BackendKind::kCpu ? "Cpu" : "Gpu"; });

TEST_P(Files, Smoke) {
  expect_round_trip(samples.mix(kChunkBytes + 5001, 4000));
  expect_round_trip(rng.bytes(1001));
  expect_twins_verdicts_on_damage(5);
}

TEST_P(Files, AreLaidOutAsDocumented) {
  const auto append_word = [](Bytes& to, std::uint32_t word) {
    append(to, std::bit_cast<std::array<std::uint8_t, 4>>(word));
  };
  Bytes expected = from_hex("8946524553485a0a01000400");
  Bytes ledger = expected;
  append_word(expected, reference::crc32c(expected));
  const Bytes record = from_hex("00000000070000000500000061c4001408000000");
  append_word(expected, reference::crc32c(record));
  append(expected, record);
  append_word(ledger, reference::crc32c(record));
  for (const std::uint32_t word : {reference::crc32c(ledger), 1U, 0U, 0U}) append_word(expected, word);
  EXPECT_EQ(to_hex(compressed(*engine, Codec::kLzw, bytes_of("abababa"))), to_hex(expected));
}

TEST_P(Files, KeepTheirGoldenBytes) {
  constexpr std::array kDigests{"2d01b2c5df46afeb60a12f326445e8d93ffb883e298cffaa05399b8d8894c18c",
                                "3771d25fc152d82fba3d399daa3a7dfcb4721b9f25fc8bf50e97ba00d483457b",
                                "093c19ce6cdc9b4f3c870f5f315b5a757c25a47f1223b68f32b2075c673a3dfb",
                                "de640c831181d54ffc950bc02b9e9c945307f85ea2c2e378491ddee9c9712aca"};
  const Bytes plain = samples.mix(300'001, 20'000);
  for (std::size_t i = 0; i < kCodecs.size(); ++i) {
    EXPECT_EQ(to_hex(sha256(compressed(*engine, kCodecs[i].codec, plain))), kDigests[i]) << kCodecs[i].name;
  }
}

TEST_P(Files, HoldTrickyChunksAndEdgeSizes) {
  for (const Bytes& chunk : tricky_chunks(on_gpu() ? 300 : 10)) expect_round_trip(chunk);
  for (const std::size_t size : {0U, kChunkBytes + 1, 2 * kChunkBytes - 1, 2 * kChunkBytes}) {
    expect_round_trip(samples.mix(size, 9000));
  }
}

TEST_P(Files, HoldARealProgram) {
  Bytes program = lab::InputStream("/proc/self/exe").read_rest();
  if (!on_gpu()) program.resize(std::min<std::size_t>(program.size(), 2'000'000));
  expect_round_trip(program);
}

TEST_P(Files, StoreRandomChunksRaw) {
  const Bytes plain = rng.bytes(std::size_t{3} * kChunkBytes);
  for (const auto& [name, codec] : kCodecs) {
    EXPECT_EQ(compressed(*engine, codec, plain).size(),
              plain.size() + kFileHeaderBytes + 4 * sizeof(RecordHeader));
  }
  expect_round_trip(plain);
}

TEST_P(Files, StreamAsTheyAreInMemory) {
  const std::size_t window = engine->window_bytes();
  for (const Bytes& plain :
       {Bytes(), rng.bytes(2 * window), Bytes(3 * window + 1), samples.mix(6 * window - 1)}) {
    for (const auto& [name, codec] : kCodecs) {
      Bytes file;
      compress_stream(*engine, codec, source_of(plain), [&](ByteView bytes) { append(file, bytes); });
      ASSERT_TRUE(file == compressed(*engine, codec, plain)) << name;
      Bytes back;
      decompress_stream(*engine, source_of(file), [&](ByteView bytes) { append(back, bytes); });
      ASSERT_TRUE(back == plain && decompressed(*engine, file, plain.size()) == plain) << name;
    }
  }
}

TEST_P(Files, AreRefusedWithAnyByteChangedCutOrAdded) {
  for (const auto& [name, codec] : kCodecs) {
    Bytes file = compressed(*engine, codec, samples.table(601));
    for (std::size_t at = 0; at < file.size(); ++at) {
      Bytes changed = file;
      changed[at] ^= static_cast<std::uint8_t>(1U << rng.below(8));
      EXPECT_NE(complaint_about(changed), "") << name << " " << at;
      expect_complaint(ByteView(file).first(at), at == 0 ? "not a compressed file" : "cut short");
    }
    file.push_back(0);
    expect_complaint(file, "other bytes follow");
  }
}

TEST_P(Files, AreRefusedWithChunksMovedOrDamaged) {
  constexpr std::size_t kLength = record_bytes(kChunkBytes);
  const auto record = [](Bytes& file, std::size_t index) {
    return &file[kFileHeaderBytes + index * kLength];
  };
  Bytes good = compressed(*engine, Codec::kRle, rng.bytes(std::size_t{40} * kChunkBytes));
  Bytes file = good;
  std::swap_ranges(record(file, 1), record(file, 2), record(file, 2));
  expect_complaint(file, "chunk 1 is missing or out of order");

  file = compressed(*engine, Codec::kRle, rng.bytes(std::size_t{40} * kChunkBytes));
  std::copy_n(record(good, 3), kLength, record(file, 3));
  expect_complaint(file, "do not match the checksum at its end");

  record(good, 37)[999] ^= 1;
  expect_complaint(good, "chunk 37 fails its checksum");
}

TEST_P(Files, AreRefusedWithImpossibleHeaders) {
  expect_complaint(bytes_of("Some text that nobody compressed"), "not a compressed file");
  expect_complaint(forged_file(static_cast<Codec>(5), {}), "unknown version or codec");  // NOLINT(*EnumCast*)
  Bytes later = forged_file(Codec::kRle, {});
  later[8] = 2;
  store_le(&later[12], reference::crc32c(ByteView(later).first(12)));
  expect_complaint(later, "unknown version or codec");
  expect_complaint(forged_file(Codec::kRle, {{Bytes(9), kChunkBytes + 1}}), "impossible length");
  expect_complaint(forged_file(Codec::kRle, {{Bytes(9), 8}}), "impossible length");
  expect_complaint(forged_file(Codec::kRle, {{Bytes(), 8}}), "impossible length");
  expect_complaint(forged_file(Codec::kRle, {{Bytes(8), 8}, {Bytes(8), 8}}),
                   "chunk 1 has an impossible length");
  EXPECT_THROW(decompressed(*engine, forged_file(Codec::kRle, {{Bytes(8), 8}}), 7), InvalidData);
}

TEST_P(Files, WithForgedChecksumsGetTheTwinsVerdict) {
  expect_twins_verdicts_on_damage(on_gpu() ? 1000 : 30);
}

TEST_P(Files, LeaveNoOutputWhenTheCommandFails) {
  const Path folder = Path(testing::TempDir()) / fmt::format("freshet-compress-{}", getpid());
  std::filesystem::create_directory(folder);
  const Bytes plain = samples.mix(1'000'000);
  std::ofstream(folder / "plain", std::ios::binary) << text_of(plain);
  run_command({Codec::kLz77, folder / "plain", folder / "file"}, backend);
  run_command({std::nullopt, folder / "file", folder / "back"}, backend);
  EXPECT_TRUE(lab::InputStream(folder / "back").read_rest() == plain);

  std::filesystem::resize_file(folder / "file", std::filesystem::file_size(folder / "file") - 1);
  EXPECT_THROW(run_command({std::nullopt, folder / "file", folder / "part"}, backend), InvalidData);
  EXPECT_EQ(std::filesystem::remove_all(folder), 4U) << "the folder, and only its first three files";
}

}  // namespace
}  // namespace freshet::compress
