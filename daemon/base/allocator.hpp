// The programs use jemalloc. Each packet's small objects are made on one thread and freed on another, and
// with the C library's allocator the network thread waits for its locks.
#pragma once

namespace freshet {

// Gives the kernel back the pages that nothing uses. It may take milliseconds.
void return_free_memory();

}  // namespace freshet
