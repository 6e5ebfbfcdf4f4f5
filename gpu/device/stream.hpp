// What a launcher needs of CUDA, without its headers.
#pragma once

struct CUstream_st;
struct CUevent_st;

namespace freshet::gpu {

using StreamHandle = CUstream_st*;

// Throw GpuFault, naming the step, unless `status` (a cudaError_t) or this thread's last launch is good.
void check(int status, const char* step);
void check_launch(const char* kernel);

}  // namespace freshet::gpu
