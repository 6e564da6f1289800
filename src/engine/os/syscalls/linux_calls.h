// The Linux system calls that the kernel has of its own. Each group is a file of this folder.
#pragma once

#include "engine/os/syscalls/table.h"
#include "engine/os/threads/process.h"

namespace sspsim::engine {

void addDescriptorCalls(SyscallTable& table);
void addPathCalls(SyscallTable& table);
void addWaitingCalls(SyscallTable& table);
void addMemoryCalls(SyscallTable& table);
void addThreadCalls(SyscallTable& table);
void addSignalCalls(SyscallTable& table);
void addTimeCalls(SyscallTable& table);
void addSystemCalls(SyscallTable& table);

// What several groups share.
inline void requireValid(bool valid) {
  if (!valid) throw SyscallError{EINVAL};
}
inline uint64_t nonNegative(int64_t value) {
  requireValid(value >= 0);
  return value;
}
// The C library's sigset_t is larger than the kernel's.
inline void requireSignalSet(uint64_t bytes) { requireValid(bytes == sizeof(uint64_t)); }
// There is one user and one group, which own every file. -1 leaves an id as it is.
template <typename... Ids>
void requireOwnIds(Ids... ids) {
  if (((ids != -1 && ids != Process::kUser) || ...)) throw SyscallError{EPERM};
}
// After a file may have shrunk under its mappings.
void dropPagesPastEnds(Thread& thread, Services& services);

}  // namespace sspsim::engine
