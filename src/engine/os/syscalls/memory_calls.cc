// The system calls that change the address space.
#include <fcntl.h>
#include <sys/syscall.h>

#include "engine/os/threads/process.h"

namespace sspsim::engine {
namespace {

constexpr uint64_t kHighestMapping = Program::kStackTop - 2 * Program::kStackBytes;
// Far from where mappings are placed, so that it fills none of their holes.
constexpr uint64_t kAsideTop = kHighestMapping / 4 * 3 / kPageBytes * kPageBytes;

// Checks a range's start, and returns its length in whole pages.
uint64_t pagesOf(uint64_t start, uint64_t bytes) {
  if (start % kPageBytes != 0) throw SyscallError{EINVAL};
  if (bytes > Program::kStackTop || start > Program::kStackTop - bytes) throw SyscallError{ENOMEM};
  return roundUp(bytes, kPageBytes);
}

unsigned protectionOf(uint64_t flags) {
  const unsigned protection = flags & (PROT_READ | PROT_WRITE | PROT_EXEC);
  return protection != 0 ? protection | PROT_READ : 0;
}

}  // namespace

Kernel::Result Kernel::memoryCall(const Call& call) {
  AddressSpace& space = process_.program.space;
  const auto& [start, bytes, mode, d, e, f] = call.argument;
  const bool replaces = call.number == SYS_munmap || call.number == SYS_mprotect ||
                        (call.number == SYS_mmap && (d & MAP_FIXED) != 0);
  if (replaces && space.anyPaged(start, pagesOf(start, bytes))) return -EINVAL;
  int64_t result = 0;
  switch (call.number) {
    case SYS_mmap:
      result = mapMemory(call);
      break;
    case SYS_brk:
      result = moveBreak(start);
      break;
    case SYS_munmap:
      space.unmap(start, pagesOf(start, bytes));
      break;
    case SYS_mprotect:
      if ((mode & PROT_WRITE) != 0 && space.forbidsWrites(start, pagesOf(start, bytes)))
        return -EACCES;
      result = space.protect(start, pagesOf(start, bytes), protectionOf(mode)) ? 0 : -ENOMEM;
      break;
    case SYS_madvise:
      if (mode == MADV_DONTNEED) space.release(start, pagesOf(start, bytes));
      break;
    case SYS_msync:
      return syncMemory(call.thread, start, pagesOf(start, bytes), mode);
    case SYS_mlock:
    case SYS_munlock:
      return 0;
    case SYS_mremap:
      return -ENOMEM;  // realloc then copies.
    default:
      return std::nullopt;
  }
  paging.shootDown(call.thread);
  return result;
}

int64_t Kernel::syncMemory(Thread& thread, uint64_t start, uint64_t bytes, uint64_t flags) {
  for (uint64_t page = start; page < start + bytes; page += kPageBytes) {
    if (process_.program.space.isFree(page, kPageBytes)) return -ENOMEM;
    const std::optional<GuestAddr> frame = paging.frameAt(page);
    if (frame && (flags & MS_SYNC) != 0) paging.flush(thread, *frame, kPageBytes);
  }
  paging.fence(thread);
  return 0;
}

int64_t Kernel::mapMemory(const Call& call) {
  AddressSpace& space = process_.program.space;
  const auto& [hint, length, mode, flags, descriptor, offset] = call.argument;
  const int fd = static_cast<int>(descriptor);
  const bool fixed = (flags & (MAP_FIXED | MAP_FIXED_NOREPLACE)) != 0;
  const bool file = (flags & MAP_ANONYMOUS) == 0, shared = (flags & MAP_SHARED) != 0;
  uint64_t start = fixed ? hint : hint / kPageBytes * kPageBytes;
  const uint64_t bytes = pagesOf(start, length);
  if (bytes == 0 || (file && (offset % kPageBytes != 0 || offset > Program::kStackTop))) {
    return -EINVAL;
  }
  const Dax::Handle direct = file && shared ? files.daxFile(fd) : nullptr;
  bool readOnly = false;
  if (file) {
    files.seek(fd, 0, SEEK_CUR);  // Fails for what is not a file.
    const int access = files.flags(fd) & O_ACCMODE;
    if (access == O_WRONLY) return -EACCES;
    // A host's file is only ever copied, so stores would not reach it.
    readOnly = shared && (!direct || access != O_RDWR);
    if (readOnly && (mode & PROT_WRITE) != 0) return -EACCES;
  }
  if (direct) dax.reserve(call.thread, *direct, offset + bytes);
  if (direct && !readOnly && objects.isAttached(call.thread, direct->listedName())) {
    if ((mode & PROT_WRITE) != 0) return -EBUSY;
    readOnly = true;
  }
  if (!fixed && (start == 0 || !space.isFree(start, bytes))) {
    const std::optional<uint64_t> gap = space.findGap(bytes, kHighestMapping);
    if (!gap) return -ENOMEM;
    start = *gap;
  }
  if ((flags & MAP_FIXED_NOREPLACE) != 0 && !space.isFree(start, bytes)) return -EEXIST;
  if (direct) {
    dax.map(*direct, offset, start, bytes, protectionOf(mode));
  } else if (file) {
    // Other threads run during the read, and may know a fixed address, so it is filled elsewhere.
    const std::optional<uint64_t> aside = fixed ? space.findGap(bytes, kAsideTop) : start;
    if (!aside) return -ENOMEM;
    space.mapAnonymous(*aside, bytes, PROT_READ | PROT_WRITE);
    files.read(call.thread, fd, *aside, bytes, static_cast<int64_t>(offset));
    space.move(*aside, start, bytes, protectionOf(mode));
  } else {
    space.mapAnonymous(start, bytes, protectionOf(mode));
  }
  if (readOnly) space.forbidWrites(start, bytes);
  return static_cast<int64_t>(start);
}

int64_t Kernel::moveBreak(uint64_t wanted) {
  AddressSpace& space = process_.program.space;
  const uint64_t first = process_.program.initialBreak;
  if (wanted >= first && wanted - first <= dramBytes_) {
    const uint64_t from = roundUp(break_, kPageBytes), to = roundUp(wanted, kPageBytes);
    if (to > from && !space.isFree(from, to - from)) return static_cast<int64_t>(break_);
    if (to > from) space.mapAnonymous(from, to - from, PROT_READ | PROT_WRITE);
    if (to < from) space.unmap(to, from - to);
    break_ = wanted;
  }
  return static_cast<int64_t>(break_);
}

}  // namespace sspsim::engine
