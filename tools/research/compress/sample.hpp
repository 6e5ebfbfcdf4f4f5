// Seeded data that compresses about as real files do, for the benchmark and the tests.
#pragma once

#include "core/util/random.hpp"
#include "daemon/base/text.hpp"

namespace freshet::compress {

class SampleMaker {
 public:
  explicit SampleMaker(std::uint64_t seed) : rng_(seed) {
    constexpr std::string_view kLetters = "eeeeeeetttttaaaaooooiiiinnnnssshhhrrrddllcumwfgypbvk";
    for (std::size_t rank = 0; rank < std::size_t{1} << kVocabularyBits; ++rank) {
      std::string& word = words_.emplace_back(1 + std::bit_width(rank) / 3 + rng_.below(4), ' ');
      for (char& letter : word) letter = kLetters[rng_.below(kLetters.size())];
    }
  }

  // Sentences of made-up words, whose frequencies follow Zipf's law.
  Bytes prose(std::size_t size) {
    return repeat(size, [&](Bytes& out) {
      append(out, bytes_of(word()));
      const std::uint64_t pause = rng_.below(32);
      append(out, bytes_of(pause == 0 ? ".\n" : pause == 1 ? ". " : pause < 4 ? ", " : " "));
    });
  }

  // Lines of a server's log, with a column that is padded with spaces.
  Bytes log(std::size_t size) {
    return repeat(size, [&](Bytes& out) {
      clock_ += rng_.below(2000);
      std::string line = fmt::format("{} INFO {}", clock_, word());
      line.resize(36, ' ');
      line += fmt::format("GET /{}", word());
      line += fmt::format("/{}", word());
      line += fmt::format(" status={}", rng_.below(16) == 0 ? 404 : 200);
      append(out, bytes_of(fmt::format("{} bytes={}\n", line, magnitude(20))));
    });
  }

  // Rows of 32 bytes, as in a symbol table: a rising address, small numbers, and zeros above them.
  Bytes table(std::size_t size) {
    return repeat(size, [&](Bytes& out) {
      address_ += 16 * magnitude(8);
      const std::array<std::uint64_t, 4> row{address_, magnitude(16), rng_.below(4) << 32 | 0x12,
                                             magnitude(32)};
      append(out, std::bit_cast<std::array<std::uint8_t, sizeof row>>(row));
    });
  }

  // Sections of up to `most_section_bytes`: 40% prose, 25% log, 25% table and 10% random.
  Bytes mix(std::size_t size, std::size_t most_section_bytes = 500'000) {
    return repeat(size, [&](Bytes& out) {
      const std::size_t bytes = 1 + rng_.below(most_section_bytes);
      const std::uint64_t percent = rng_.below(100);
      append(out, percent < 40   ? prose(bytes)
                  : percent < 65 ? log(bytes)
                  : percent < 90 ? table(bytes)
                                 : rng_.bytes(bytes));
    });
  }

 private:
  static constexpr unsigned kVocabularyBits = 14;

  template <class Add>
  static Bytes repeat(std::size_t size, Add add) {
    Bytes out;
    while (out.size() < size) add(out);
    out.resize(size);
    return out;
  }

  // From 1 to 2^bits - 1, with every number of digits as likely.
  std::uint64_t magnitude(unsigned bits) {
    const std::uint64_t top = std::uint64_t{1} << rng_.below(bits);
    return top + rng_.below(top);
  }

  const std::string& word() { return words_[magnitude(kVocabularyBits)]; }

  Rng rng_;
  std::vector<std::string> words_;
  std::uint64_t clock_ = 1'700'000'000'000;
  std::uint64_t address_ = 0x400000;
};

}  // namespace freshet::compress
