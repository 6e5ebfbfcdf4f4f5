#include "tools/lab/serve/papers.hpp"

namespace freshet::lab {

const std::vector<Paper>& papers() {
  constexpr double kMegabits = 8000;  // In a GB.
  constexpr double kMegabytes = 1000;
  static const std::vector<Paper> kPapers{
      {"tsunami",
       "Tsunami: homomorphic hashing on GPUs",
       "A GPU hashes 33.7 times as fast as four cores, and so 124 times as fast as one (Table 3).",
       "One core of a Core 2 Quad Q6600, and a GeForce GTX 295.",
       "The group and the block size are the paper's. Freshet uses larger tables on both processors.",
       {"hash.modp1024"},
       {"hash.modp1024"},
       {{"Hashing, 1,024-bit modulus", "Mbit/s", kMegabits, "hash.modp1024", "hash.modp1024", 0.28, 34.7,
         34.7 / 0.28}}},
      {"coding",
       "Network coding on GPUs",
       "A GPU makes coding in a large prime field practical (sections 6.1 and 6.2).",
       "A Core 2 at 1.6 GHz, and a GeForce GTX 260.",
       "Blocks here have 2,048 words, and the paper decodes blocks of 1,024. Its rate of decoding on the CPU "
       "follows from its ratio.",
       {"encode.n128", "decode.n128"},
       {"encode.n128", "decode.n128"},
       {{"Encoding, 128 blocks", "Mbit/s", kMegabits, "encode.n128", "encode.n128", 10.3, 842, 842 / 10.3},
        {"Decoding, 128 blocks", "Mbit/s", kMegabits, "decode.n128", "decode.n128", 78.6 / 32.4, 78.6,
         32.4}}},
      {"parsha",
       "Fast hashing in CUDA",
       "On 100 MB, PARSHA-256 on a GPU is about 230 times as fast as SHA-256 on a CPU (section 4).",
       "A Xeon Gold 6140, and a Tesla V100. The text gives only the ratio.",
       "The paper's SHA-256 uses no vector or SHA instructions, and OpenSSL's here does. The GPU hashes 1 "
       "GiB.",
       {"sha256.batch"},
       {"parsha256.large"},
       {{"SHA-256 against PARSHA-256", "MB/s", kMegabytes, "sha256.batch", "parsha256.large", {}, {}, 230}}},
      {"ciphers",
       "Parallel compression and cryptographic algorithms",
       "A GPU encrypts large files 10 to 50 times as fast as a CPU (figures 8 and 9, on 78.9 MB).",
       "The paper does not name its processors.",
       "The paper times its own code on both. Here the CPU runs OpenSSL, and DES is triple DES.",
       {"crypt.modes"},
       {"crypt.modes"},
       {{"DES", "MB/s", kMegabytes, "crypt.modes.des-ede3-ecb", "crypt.modes.des-ede3-ecb",
         78.9 / (3.73 * 60), 78.9 / 4.35, 51.5},
        {"AES", "MB/s", kMegabytes, "crypt.modes.aes-256-ecb", "crypt.modes.aes-256-ecb", 78.9 / 27.3,
         78.9 / 2.47, 11.1}}},
      {"fhe",
       "Accelerating fully homomorphic encryption using GPU",
       "A GPU runs the Gentry-Halevi scheme about 7 times as fast as a CPU (Table III).",
       "A Xeon X5650, and a Tesla C2050.",
       "The dimension is the paper's, 2,048. The CPU takes about a minute, to make a key and to recrypt.",
       {"fhe.2048"},
       {"fhe.2048"},
       {{"Encrypt", "a second", 1, "fhe.2048.encrypt", "fhe.2048.encrypt", 1 / 1.69, 1 / 0.22, 1.69 / 0.22},
        {"Decrypt", "a second", 1, "fhe.2048.decrypt", "fhe.2048.decrypt", 1 / 0.0185, 1 / 0.0025,
         18.5 / 2.5},
        {"Recrypt", "a second", 1, "fhe.2048.recrypt", "fhe.2048.recrypt", 1 / 27.68, 1 / 4.2,
         27.68 / 4.2}}}};
  return kPapers;
}

}  // namespace freshet::lab
