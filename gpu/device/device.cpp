#include "gpu/device/device.hpp"

#include <cuda_runtime_api.h>

#include "gpu/device/copy_kernel.hpp"
#include "gpu/errors.hpp"

namespace freshet::gpu {
namespace {

constexpr std::size_t kMiB = std::size_t{1} << 20;
constexpr std::size_t kMinBudgetBytes = 64 * kMiB;
constexpr std::size_t kMaxChunkBytes = 32 * kMiB;
constexpr int kHighestPriority = -100;  // The driver clamps it. See launch_in_background.

std::string cuda_version(int packed) {
  return std::to_string(packed / 1000) + "." + std::to_string(packed % 1000 / 10);
}

int count_gpus() {
  int driver = 0;
  if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0) {
    throw NoGpu("no NVIDIA driver is installed; install one, or use --backend cpu");
  }
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver) {
    throw GpuFault("the NVIDIA driver supports CUDA " + cuda_version(driver) + " and this build needs " +
                   cuda_version(CUDART_VERSION) + "; update the driver, or use --backend cpu");
  }
  if (status == cudaErrorNoDevice || status == cudaErrorStubLibrary) {
    throw NoGpu(
        "the NVIDIA driver finds no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES, or use --backend cpu");
  }
  check(status, "starting the driver");
  return count;
}

void check_arguments(int ordinal, std::size_t memory_bytes) {
  if (const int count = count_gpus(); ordinal < 0 || ordinal >= count) {
    throw GpuFault("there is no GPU " + std::to_string(ordinal) + "; choose one from 0 to " +
                   std::to_string(count - 1));
  }
  if (memory_bytes < kMinBudgetBytes) {
    throw GpuFault("the GPU memory limit is below 64 MiB; raise it, or use --backend cpu");
  }
}

std::shared_ptr<const Context> open_context(int ordinal, std::size_t memory_bytes) {
  check_arguments(ordinal, memory_bytes);
  return std::make_shared<Context>(ordinal);
}

// The calling thread has selected the GPU.
GpuFacts examine_device(int ordinal, std::size_t memory_bytes) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, ordinal), "describing the GPU");
  const std::string name = properties.name;
  const int architecture = kernel_architecture();
  if (architecture == 0) {
    throw GpuFault("this build has no code that the " + name + " and its driver can run; rebuild with " +
                   "-DCMAKE_CUDA_ARCHITECTURES=native, or use --backend cpu");
  }
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  check(cudaMemGetInfo(&free_bytes, &total_bytes), "measuring free memory");
  if (free_bytes / 2 < kMinBudgetBytes) {
    throw GpuFault("the " + name + " has under 128 MiB free; stop what fills it, or use --backend cpu");
  }
  return {ordinal,
          name,
          architecture,
          static_cast<std::size_t>(properties.multiProcessorCount),
          properties.sharedMemPerBlockOptin,
          std::min(memory_bytes, free_bytes / 2)};
}

cudaError_t allocate_pinned(void** memory, std::size_t bytes) {
  return cudaHostAlloc(memory, bytes, cudaHostAllocPortable | cudaHostAllocMapped);
}

// Each slab keeps the context, with which it would be freed.
MemoryPool::SlabSource slab_source(const std::shared_ptr<const Context>& context,
                                   cudaError_t (*allocate)(void**, std::size_t),
                                   cudaError_t (*release)(void*)) {
  return [=](std::size_t bytes) -> MemoryPool::Slab {
    void* memory = nullptr;
    if (!context->select() || allocate(&memory, bytes) != cudaSuccess) {
      cudaGetLastError();  // Or the next launch would be blamed.
      return nullptr;
    }
    return {static_cast<std::uint8_t*>(memory), [=](std::uint8_t* slab) {
              context->select();
              release(slab);
            }};
  };
}

// Where kernels would see registered memory at another address, payloads stay in ordinary memory.
std::size_t payload_budget(const GpuFacts& facts) {
  int same_address = 0;
  check(cudaDeviceGetAttribute(&same_address, cudaDevAttrCanUseHostPointerForRegisteredMem, facts.ordinal),
        "describing the GPU");
  return same_address != 0 ? facts.budget_bytes : 0;
}

Buffer take_or_throw(MemoryPool& pool, std::size_t size, const char* kind) {
  Buffer buffer = pool.try_take(size);
  if (!buffer) {
    throw GpuFault("no " + std::string(kind) + " memory is left for " + std::to_string(size) +
                   " more bytes; free some or raise the GPU memory limit, or use --backend cpu");
  }
  return buffer;
}

}  // namespace

void check(int status, const char* step) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or the next launch would be blamed.
  throw GpuFault(std::string("the GPU failed in ") + step + " (" +
                 cudaGetErrorString(static_cast<cudaError_t>(status)) +
                 "); check nvidia-smi, or use --backend cpu");
}

void check_launch(const char* kernel) { check(cudaGetLastError(), kernel); }

void Queue::Destroy::operator()(CUstream_st* handle) const noexcept { cudaStreamDestroy(handle); }
void Queue::Destroy::operator()(CUevent_st* handle) const noexcept { cudaEventDestroy(handle); }

bool is_shareable(int ordinal, std::size_t memory_bytes) {
  check_arguments(ordinal, memory_bytes);
  int mode = cudaComputeModeProhibited;
  check(cudaDeviceGetAttribute(&mode, cudaDevAttrComputeMode, ordinal), "reading the compute mode");
  return mode == cudaComputeModeDefault;
}

Device::Device(int ordinal, std::size_t memory_bytes)
    : context_(open_context(ordinal, memory_bytes)),
      gpu_(examine_device(ordinal, memory_bytes)),
      gpu_memory_(std::make_shared<MemoryPool>(slab_source(context_, cudaMalloc, cudaFree), chunk_bytes(),
                                               gpu_.budget_bytes)),
      payload_memory_(*context_, payload_budget(gpu_)),
      staging_memory_(std::make_shared<MemoryPool>(slab_source(context_, allocate_pinned, cudaFreeHost),
                                                   kPinnedSlabBytes, gpu_.budget_bytes)) {}

// For the queues' destructors: this thread may never have used the GPU.
Device::~Device() { context_->select(); }

std::size_t Device::chunk_bytes() const {
  return std::min(kMaxChunkBytes, std::bit_floor(gpu_.budget_bytes / 48));
}

Buffer Device::take_gpu_memory(std::size_t size) { return take_or_throw(*gpu_memory_, size, "GPU"); }

Buffer Device::take_staging_memory(std::size_t size) {
  return take_or_throw(*staging_memory_, size, "pinned");
}

Queue Device::take_queue() {
  check(cudaSetDevice(gpu_.ordinal), "selecting the GPU");
  {
    const std::scoped_lock lock(mutex_);
    if (!idle_queues_.empty()) {
      Queue queue = std::move(idle_queues_.back());
      idle_queues_.pop_back();
      return queue;
    }
  }
  Queue queue;
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, kHighestPriority), "creating a stream");
  queue.stream.reset(stream);
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventBlockingSync | cudaEventDisableTiming),
        "creating an event");
  queue.idle.reset(event);
  return queue;
}

void Device::give_back(Queue queue) {
  const std::scoped_lock lock(mutex_);
  idle_queues_.push_back(std::move(queue));
}

}  // namespace freshet::gpu
