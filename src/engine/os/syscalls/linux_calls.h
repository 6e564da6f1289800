// The Linux system calls that the kernel has of its own. Each group is a file of this folder.
#pragma once

#include "engine/os/syscalls/table.h"

namespace sspsim::engine {

void addFileCalls(SyscallTable& table);
void addMemoryCalls(SyscallTable& table);
void addThreadCalls(SyscallTable& table);
void addSystemCalls(SyscallTable& table);

}  // namespace sspsim::engine
