// The programs use jemalloc. Each packet's small objects are made on one thread and freed on another, which
// takes the network thread far longer with the C library's allocator.
#pragma once

namespace freshet {

// Gives the kernel back the pages that nothing uses. It may take milliseconds.
void return_free_memory();

}  // namespace freshet
