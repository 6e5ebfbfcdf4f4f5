#include "gpu/device/launch.cuh"
#include "tools/research/compress/huffman.cuh"
#include "tools/research/compress/lzw.cuh"
#include "tools/research/compress/records.cuh"
#include "tools/research/compress/sequences.cuh"

namespace freshet::compress {
namespace {

static_assert(kSequenceScratchBytes <= kSlotBytes && record_bytes(kChunkBytes) <= kSlotBytes);

// Encoders and decoders keep the contract of their twins in cpu_codecs.hpp, except that buffers are aligned
// and may be read to the end of their last word. Their members are their tables, in shared memory.
template <class Encoder>
__global__ void __launch_bounds__(warp::kThreads) encode_chunks(EncodeTask task) {
  __shared__ Encoder encoder;
  const std::uint32_t slot = blockIdx.x * kSlotBytes;
  const std::uint32_t stored_bytes =
      encoder.encode(task.plain + blockIdx.x * kChunkBytes, plain_bytes_of_block(task), task.slots + slot,
                     task.records + slot);
  if (warp::thread() == 0) task.stored_bytes[blockIdx.x] = stored_bytes;
}

template <class Decoder>
__global__ void __launch_bounds__(warp::kThreads) decode_chunks(DecodeTask task) {
  __shared__ Decoder decoder;
  const RecordPlace place = task.places[blockIdx.x];
  if (warp::any(place.stored_bytes == place.plain_bytes || task.verdicts[blockIdx.x] != Verdict::kGood))
    return;
  const bool is_good = decoder.decode(task.records + place.offset + kRecordHeaderBytes, place.stored_bytes,
                                      task.plain + blockIdx.x * kChunkBytes, place.plain_bytes);
  if (!is_good && warp::thread() == 0) task.verdicts[blockIdx.x] = Verdict::kMalformed;
}

struct CodecKernels {
  void (*encode)(EncodeTask);
  void (*decode)(DecodeTask);
};

CodecKernels kernels_of(Codec codec) {
  switch (codec) {
    case Codec::kRle:
      return {encode_chunks<WarpSequenceEncoder<RunFinder>>, decode_chunks<WarpSequenceDecoder<RleFormat>>};
    case Codec::kHuffman:
      return {encode_chunks<WarpHuffmanEncoder>, decode_chunks<WarpHuffmanDecoder>};
    case Codec::kLz77:
      return {encode_chunks<WarpSequenceEncoder<MatchFinder>>,
              decode_chunks<WarpSequenceDecoder<Lz77Format>>};
    case Codec::kLzw:
      return {encode_chunks<WarpLzwEncoder>, decode_chunks<WarpLzwDecoder>};
  }
  return {};
}

}  // namespace

void launch_encode(gpu::StreamHandle stream, Codec codec, const EncodeTask& task) {
  gpu::launch_in_background(kernels_of(codec).encode, task.chunks, warp::kThreads, stream, task);
  gpu::check_launch("encode_chunks");
  seal_records<<<task.chunks, kRecordThreads, 0, stream>>>(task);
  gpu::check_launch("seal_records");
}

void launch_decode(gpu::StreamHandle stream, Codec codec, const DecodeTask& task) {
  check_records<<<task.chunks, kRecordThreads, 0, stream>>>(task);
  gpu::check_launch("check_records");
  gpu::launch_in_background(kernels_of(codec).decode, task.chunks, warp::kThreads, stream, task);
  gpu::check_launch("decode_chunks");
}

}  // namespace freshet::compress
