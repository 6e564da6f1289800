// The system calls that change the address space.
#include <sys/syscall.h>

#include "engine/os/files/dax_files.h"
#include "engine/os/files/file_table.h"
#include "engine/os/loader/program.h"
#include "engine/os/paging/shootdowns.h"
#include "engine/os/syscalls/linux_calls.h"

namespace sspsim::engine {
namespace {

constexpr uint64_t kHighestMapping = AddressSpace::kTop - 2 * Program::kStackBytes;
// Far from where mappings are placed, so that it fills none of their holes.
constexpr uint64_t kStagingTop = kHighestMapping / 4 * 3 / kPageBytes * kPageBytes;

// Checks a range's start, and returns its length in whole pages.
uint64_t pagesOf(uint64_t start, uint64_t bytes) {
  if (start % kPageBytes != 0) throw SyscallError{EINVAL};
  if (bytes > AddressSpace::kTop || start > AddressSpace::kTop - bytes) throw SyscallError{ENOMEM};
  return roundUp(bytes, kPageBytes);
}

// The same, for a call that replaces mappings. Those of a pager are not the guest's to change.
uint64_t replaceablePagesOf(const AddressSpace& space, uint64_t start, uint64_t bytes) {
  bytes = pagesOf(start, bytes);
  if (space.anyPaged(start, bytes)) throw SyscallError{EINVAL};
  return bytes;
}

unsigned protectionOf(uint64_t flags) {
  const unsigned protection = flags & (PROT_READ | PROT_WRITE | PROT_EXEC);
  return protection != 0 ? protection | PROT_READ : 0;
}

struct Mapping {
  uint64_t start, bytes;
  unsigned protection;
  uint64_t flags, offset;

  bool fixed() const { return (flags & (MAP_FIXED | MAP_FIXED_NOREPLACE)) != 0; }
  bool shared() const { return (flags & MAP_SHARED) != 0; }
  bool writes() const { return (protection & PROT_WRITE) != 0; }
};

// Returns where it goes.
uint64_t place(const AddressSpace& space, const Mapping& mapping) {
  const bool free = space.isFree(mapping.start, mapping.bytes);
  if ((mapping.flags & MAP_FIXED_NOREPLACE) != 0 && !free) throw SyscallError{EEXIST};
  if (mapping.fixed() || (mapping.start != 0 && free)) return mapping.start;
  const std::optional<uint64_t> gap = space.findGap(mapping.bytes, kHighestMapping);
  if (!gap) throw SyscallError{ENOMEM};
  return *gap;
}

// The mapping reaches the file's own frames.
uint64_t mapDirectly(Thread& thread, AddressSpace& space, Dax& dax, const FileGuards& guards,
                     const Mapping& mapping, Dax::File& file, bool readOnly) {
  dax.reserve(thread, file, mapping.offset + mapping.bytes);
  if (!readOnly && guards.isInUse(thread, file.listedName())) {
    if (mapping.writes()) throw SyscallError{EBUSY};
    readOnly = true;
  }
  const uint64_t start = place(space, mapping);
  dax.map(file, mapping.offset, start, mapping.bytes, mapping.protection);
  if (readOnly) space.forbidWrites(start, mapping.bytes);
  return start;
}

uint64_t mapCopy(Thread& thread, AddressSpace& space, const Mapping& mapping, OpenFile& file) {
  const uint64_t start = place(space, mapping);
  // Other threads run during the read, and may know a fixed address, so it is filled elsewhere.
  const std::optional<uint64_t> staging =
      mapping.fixed() ? space.findGap(mapping.bytes, kStagingTop) : start;
  if (!staging) throw SyscallError{ENOMEM};
  space.mapAnonymous(*staging, mapping.bytes, PROT_READ | PROT_WRITE);
  file.read(thread, *staging, mapping.bytes, mapping.offset);
  space.move(*staging, start, mapping.bytes, mapping.protection);
  if (mapping.shared()) space.forbidWrites(start, mapping.bytes);
  return start;
}

uint64_t mapFile(Thread& thread, AddressSpace& space, Dax& dax, const FileGuards& guards,
                 const Mapping& mapping, const std::shared_ptr<OpenFile>& file) {
  file->seek(0, SEEK_CUR);  // Fails for what is not a file.
  if (!file->readable()) throw SyscallError{EACCES};
  const Dax::Handle direct = mapping.shared() ? DaxFile::behind(*file) : nullptr;
  // A host's file is only ever copied, so stores would not reach it.
  const bool readOnly = mapping.shared() && (!direct || !file->writable());
  if (readOnly && mapping.writes()) throw SyscallError{EACCES};
  return direct ? mapDirectly(thread, space, dax, guards, mapping, *direct, readOnly)
                : mapCopy(thread, space, mapping, *file);
}

uint64_t map(Thread& thread, AddressSpace& space, Shootdowns& shootdowns, FileTable& files,
             Dax& dax, FileGuards& guards, uint64_t hint, uint64_t length, uint64_t mode,
             uint64_t flags, int fd, uint64_t offset) {
  Mapping mapping{hint, 0, protectionOf(mode), flags, offset};
  if (!mapping.fixed()) mapping.start = hint / kPageBytes * kPageBytes;
  mapping.bytes = (flags & MAP_FIXED) != 0 ? replaceablePagesOf(space, mapping.start, length)
                                           : pagesOf(mapping.start, length);
  if (mapping.bytes == 0) throw SyscallError{EINVAL};
  uint64_t start = 0;
  if ((flags & MAP_ANONYMOUS) != 0) {
    start = place(space, mapping);
    space.mapAnonymous(start, mapping.bytes, mapping.protection);
  } else {
    if (offset % kPageBytes != 0 || offset > AddressSpace::kTop) throw SyscallError{EINVAL};
    start = mapFile(thread, space, dax, guards, mapping, files.at(fd));
  }
  shootdowns.perform(thread);
  return start;
}

void unmap(Thread& thread, AddressSpace& space, Shootdowns& shootdowns, uint64_t start,
           uint64_t length) {
  space.unmap(start, replaceablePagesOf(space, start, length));
  shootdowns.perform(thread);
}

void protect(Thread& thread, AddressSpace& space, Shootdowns& shootdowns, uint64_t start,
             uint64_t length, uint64_t mode) {
  const uint64_t bytes = replaceablePagesOf(space, start, length);
  if ((mode & PROT_WRITE) != 0 && space.forbidsWrites(start, bytes)) throw SyscallError{EACCES};
  const bool allMapped = space.protect(start, bytes, protectionOf(mode));
  shootdowns.perform(thread);  // What lies before a hole has changed.
  if (!allMapped) throw SyscallError{ENOMEM};
}

void advise(Thread& thread, AddressSpace& space, Shootdowns& shootdowns, uint64_t start,
            uint64_t length, uint64_t advice) {
  if (advice == MADV_DONTNEED) space.release(start, pagesOf(start, length));
  shootdowns.perform(thread);
}

uint64_t moveBreak(Thread& thread, Program& program, Shootdowns& shootdowns,
                   const Settings& settings, uint64_t wanted) {
  const uint64_t result = program.moveBreak(wanted, settings[kDramSize]);
  shootdowns.perform(thread);
  return result;
}

void synchronize(Thread& thread, AddressSpace& space, KernelMemory& memory, uint64_t start,
                 uint64_t length, uint64_t flags) {
  const uint64_t end = start + pagesOf(start, length);
  for (uint64_t page = start; page < end; page += kPageBytes) {
    if (space.isFree(page, kPageBytes)) throw SyscallError{ENOMEM};
    const std::optional<GuestAddr> frame = space.persistentTargetOf(page);
    if (frame && (flags & MS_SYNC) != 0) memory.flush(thread, *frame, kPageBytes);
  }
  thread.fence();
}

}  // namespace

void addMemoryCalls(SyscallTable& table) {
  table.add(SYS_mmap, map);
  table.add(SYS_munmap, unmap);
  table.add(SYS_mprotect, protect);
  table.add(SYS_madvise, advise);
  table.add(SYS_brk, moveBreak);
  table.add(SYS_msync, synchronize);
  table.add({SYS_mlock, SYS_munlock}, [] {});
  table.add(SYS_mremap, [] { return -ENOMEM; });  // realloc then copies.
}

}  // namespace sspsim::engine
