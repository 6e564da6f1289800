// The system calls that change the address space.
#include <sys/syscall.h>

#include "engine/os/files/dax_files.h"
#include "engine/os/files/devices.h"
#include "engine/os/files/file_table.h"
#include "engine/os/files/memory_file.h"
#include "engine/os/files/persistent_malloc.h"
#include "engine/os/loader/program.h"
#include "engine/os/paging/first_uses.h"
#include "engine/os/paging/shootdowns.h"
#include "engine/os/syscalls/linux_calls.h"

namespace sspsim::engine {
namespace {

// Far from where mappings are placed, so that it fills none of their holes.
constexpr uint64_t kStagingTop = Program::kHighestMapping / 4 * 3 / kPageBytes * kPageBytes;
constexpr uint64_t kLowestMapping = 1 << 16;
constexpr uint64_t kSync = 0x80000;  // MAP_SYNC

// Checks a range's start, and returns its length in whole pages.
uint64_t pagesOf(uint64_t start, uint64_t bytes) {
  requireValid(start % kPageBytes == 0);
  if (bytes > AddressSpace::kTop || start > AddressSpace::kTop - bytes) throw SyscallError{ENOMEM};
  return roundUp(bytes, kPageBytes);
}

// The same, for a call that replaces mappings. Those of a pager are not the guest's to change.
uint64_t replaceablePagesOf(const AddressSpace& space, uint64_t start, uint64_t bytes) {
  bytes = pagesOf(start, bytes);
  requireValid(!space.anyPaged(start, bytes));
  return bytes;
}

void requireMapped(const AddressSpace& space, uint64_t start, uint64_t bytes) {
  if (!space.isAllMapped(start, bytes)) throw SyscallError{ENOMEM};
}

unsigned protectionOf(uint64_t flags) {
  const unsigned protection = flags & (PROT_READ | PROT_WRITE | PROT_EXEC);
  return protection != 0 ? protection | PROT_READ : 0;
}

uint64_t findGap(const AddressSpace& space, uint64_t bytes,
                 uint64_t limit = Program::kHighestMapping) {
  const std::optional<uint64_t> gap = space.findGap(bytes, limit);
  if (!gap) throw SyscallError{ENOMEM};
  return *gap;
}

// One call of mmap. Each way of mapping returns where that has gone.
class Mapping {
 public:
  Mapping(Thread& thread, Services& services, uint64_t hint, uint64_t length, uint64_t mode,
          uint64_t flags)
      : thread_(thread),
        services_(services),
        space_(services.get<AddressSpace>()),
        protection_(protectionOf(mode)),
        flags_(flags),
        start_(fixed() ? hint : hint / kPageBytes * kPageBytes),
        bytes_(has(MAP_FIXED) ? replaceablePagesOf(space_, start_, length)
                              : pagesOf(fixed() ? start_ : 0, length)) {
    requireValid(bytes_ != 0 && has(MAP_SHARED | MAP_PRIVATE));
    if (fixed() && start_ < kLowestMapping) throw SyscallError{EPERM};
  }

  uint64_t ofNothing() {
    if (has(MAP_SHARED)) {
      return lazily(
          {std::make_shared<MemoryPages>("/dev/zero (deleted)", space_, 0, bytes_), 0, true});
    }
    const uint64_t start = place();
    space_.mapAnonymous(start, bytes_, protection_, supplierAt(start));
    return start;
  }

  uint64_t ofFile(OpenFile& file, uint64_t offset) {
    requireValid(offset % kPageBytes == 0 && offset <= AddressSpace::kTop);
    if (!file.readable()) throw SyscallError{(file.flags() & O_PATH) != 0 ? EBADF : EACCES};
    if (Device::isZero(file)) return ofNothing();
    const FileView view{file.mapped(), offset, has(MAP_SHARED)};
    const FileStatus status = file.status();
    const Dax::Handle dax = DaxFile::behind(file);
    if (has(kSync) && has(MAP_SHARED) && has(MAP_PRIVATE) && !dax) throw SyscallError{EOPNOTSUPP};
    // Stores would not reach the host's file, or the swap device.
    const bool copied = status.device == FileStatus::Device::kHost || S_ISBLK(status.mode);
    bool readOnly = view.shared && (copied || !file.writable());
    if (readOnly && writes()) {
      if (file.writable()) {
        services_.get<Remarks>().add("a shared, writable mapping of " + view.file->name() +
                                     " was refused: only a file in /pmem can have one");
      }
      throw SyscallError{EACCES};
    }
    uint64_t start = 0;
    if (dax && view.shared) {
      start = directly(*dax, view, readOnly);
    } else {
      start = dax || S_ISBLK(status.mode) ? byReading(file, view) : lazily(view);
    }
    if (readOnly) space_.forbidWrites(start, bytes_);
    return start;
  }

 private:
  bool has(uint64_t flags) const { return (flags_ & flags) != 0; }
  bool fixed() const { return has(MAP_FIXED | MAP_FIXED_NOREPLACE); }
  bool writes() const { return (protection_ & PROT_WRITE) != 0; }

  uint64_t place() const {
    const bool fits = start_ >= kLowestMapping && start_ <= AddressSpace::kTop - bytes_;
    const bool free = fits && space_.isFree(start_, bytes_);
    if (has(MAP_FIXED_NOREPLACE) && !free) throw SyscallError{EEXIST};
    if (fixed() || free) return start_;
    return findGap(space_, bytes_, has(MAP_32BIT) ? 2 * kGiB : Program::kHighestMapping);
  }

  // An allocator's memory is any but stacks and code. It fixes addresses only within its own.
  Pager* supplierAt(uint64_t start) const {
    if (has(MAP_STACK | MAP_GROWSDOWN) || (protection_ & PROT_EXEC) != 0) return nullptr;
    if (!fixed()) return services_.get<PersistentMalloc>().supplier();
    const auto* replaced = space_.areaAt(start);
    return replaced != nullptr ? replaced->second.supplier : nullptr;
  }

  uint64_t lazily(const FileView& view) {
    const uint64_t start = place();
    space_.mapAnonymous(start, bytes_, protection_);
    space_.showFile(start, bytes_, view);
    return start;
  }

  // The mapping reaches the file's own frames.
  uint64_t directly(Dax::File& file, const FileView& view, bool& readOnly) {
    auto& dax = services_.get<Dax>();
    if (!readOnly && services_.get<FileGuards>().isInUse(thread_, file.listedName())) {
      if (writes()) throw SyscallError{EBUSY};
      readOnly = true;
    }
    const uint64_t start = place();
    dax.map(file, view.offset, start, bytes_, protection_);
    space_.showFile(start, bytes_, view);
    return start;
  }

  // For a file whose reading takes time, which a page's first use does not.
  uint64_t byReading(OpenFile& file, const FileView& view) {
    const uint64_t start = place();
    // Other threads run during the read, and may know a fixed address, so it is filled elsewhere.
    const uint64_t staging = fixed() ? findGap(space_, bytes_, kStagingTop) : start;
    space_.mapAnonymous(staging, bytes_, PROT_READ | PROT_WRITE);
    file.read(thread_, staging, bytes_, view.offset);
    services_.get<FirstUses>().charge(thread_, bytes_ / kPageBytes);
    space_.protect(staging, bytes_, protection_, false);
    space_.showFile(staging, bytes_, {view.file, view.offset});
    if (fixed()) space_.move(staging, start, bytes_);
    return start;
  }

  Thread& thread_;
  Services& services_;
  AddressSpace& space_;
  const unsigned protection_;
  const uint64_t flags_, start_, bytes_;
};

uint64_t map(Thread& thread, Services& services, uint64_t hint, uint64_t length, uint64_t mode,
             uint64_t flags, int fd, uint64_t offset) {
  const std::shared_ptr<OpenFile> file =
      (flags & MAP_ANONYMOUS) != 0 ? nullptr : services.get<FileTable>().at(fd);
  Mapping mapping(thread, services, hint, length, mode, flags);
  const uint64_t start = file != nullptr ? mapping.ofFile(*file, offset) : mapping.ofNothing();
  services.get<Shootdowns>().perform(thread);
  return start;
}

uint64_t remap(Thread& thread, AddressSpace& space, Shootdowns& shootdowns, uint64_t from,
               uint64_t oldLength, uint64_t newLength, unsigned flags, uint64_t wanted) {
  const bool fixed = (flags & MREMAP_FIXED) != 0, mayMove = (flags & MREMAP_MAYMOVE) != 0;
  const uint64_t before = replaceablePagesOf(space, from, oldLength), after = pagesOf(0, newLength);
  requireValid((flags & ~(MREMAP_FIXED | MREMAP_MAYMOVE)) == 0 && (mayMove || !fixed) &&
               before != 0 && after != 0);
  const uint64_t kept = std::min(before, after);
  if (!space.isAllMapped(from, kept)) throw SyscallError{EFAULT};
  uint64_t to = from;
  if (fixed) {
    to = wanted;
    replaceablePagesOf(space, to, after);
    requireValid(to >= from + before || from >= to + after);
    space.unmap(to, after);
  } else if (after > before &&
             (from > AddressSpace::kTop - after || !space.isFree(from + kept, after - kept))) {
    if (!mayMove) throw SyscallError{ENOMEM};
    to = findGap(space, after);
  }
  if (before > kept) space.unmap(from + kept, before - kept);
  if (to != from) {
    space.markStale(from, kept);
    space.move(from, to, kept);
  }
  if (after > kept) space.extend(to + kept, after - kept);
  shootdowns.perform(thread);
  return to;
}

void unmap(Thread& thread, AddressSpace& space, Shootdowns& shootdowns, uint64_t start,
           uint64_t length) {
  requireValid(length != 0);
  space.unmap(start, replaceablePagesOf(space, start, length));
  shootdowns.perform(thread);
}

void protect(Thread& thread, AddressSpace& space, Shootdowns& shootdowns, uint64_t start,
             uint64_t length, uint64_t mode) {
  uint64_t bytes = replaceablePagesOf(space, start, length);
  // With this, the dynamic linker makes all of the first thread's stack executable.
  if (const auto* area = space.areaAt(start); area != nullptr && (mode & PROT_GROWSDOWN) != 0) {
    bytes += start - area->first;
    start = area->first;
  }
  if ((mode & PROT_WRITE) != 0 && space.forbidsWrites(start, bytes)) throw SyscallError{EACCES};
  const bool allMapped = space.protect(start, bytes, protectionOf(mode));
  shootdowns.perform(thread);  // What lies before a hole has changed.
  if (!allMapped) throw SyscallError{ENOMEM};
}

void advise(Thread& thread, AddressSpace& space, Shootdowns& shootdowns, uint64_t start,
            uint64_t length, unsigned advice) {
  // Those from MADV_DONTFORK to MADV_POPULATE_WRITE only hint, or concern a child.
  constexpr unsigned kLastHint = 23;
  requireValid(advice <= MADV_DONTNEED || advice == MADV_FREE ||
               (advice >= MADV_DONTFORK && advice <= kLastHint));
  const uint64_t bytes = pagesOf(start, length);
  if (advice == MADV_DONTNEED) space.release(start, bytes);
  shootdowns.perform(thread);
  requireMapped(space, start, bytes);
}

uint64_t moveBreak(Thread& thread, Program& program, Shootdowns& shootdowns,
                   PersistentMalloc& persistent, const Settings& settings, uint64_t wanted) {
  Pager* const supplier = persistent.supplier();
  const uint64_t most = supplier != nullptr ? program.space().heapBytes() : settings[kDramSize];
  const uint64_t result = program.moveBreak(persistent.breakFor(wanted), most, supplier);
  shootdowns.perform(thread);
  return result;
}

void synchronize(Thread& thread, AddressSpace& space, KernelMemory& memory, uint64_t start,
                 uint64_t length, unsigned flags) {
  requireValid((flags & ~(MS_SYNC | MS_ASYNC | MS_INVALIDATE)) == 0 &&
               (~flags & (MS_SYNC | MS_ASYNC)) != 0);
  const uint64_t end = start + pagesOf(start, length);
  for (uint64_t page = start; page < end; page += kPageBytes) {
    if (space.isFree(page, kPageBytes)) throw SyscallError{ENOMEM};
    std::optional<GuestAddr> frame = space.targetOf(page);
    if (!frame) frame = space.backed(page);
    if (frame && inHeap(*frame) && (flags & MS_SYNC) != 0) memory.flush(thread, *frame, kPageBytes);
  }
  thread.fence();
}

}  // namespace

void dropPagesPastEnds(Thread& thread, Services& services) {
  if (services.get<AddressSpace>().releasePastEnds()) services.get<Shootdowns>().perform(thread);
}

void addMemoryCalls(SyscallTable& table) {
  table.add(SYS_mmap, map);
  table.add(SYS_mremap, remap);
  table.add(SYS_munmap, unmap);
  table.add(SYS_mprotect, protect);
  table.add(SYS_madvise, advise);
  table.add(SYS_brk, moveBreak);
  table.add(SYS_msync, synchronize);
  // Nothing is ever swapped out.
  table.add({SYS_mlock, SYS_munlock}, [](AddressSpace& space, uint64_t start, uint64_t length) {
    requireMapped(space, start, length);
  });
  table.add({SYS_mlockall, SYS_munlockall}, [] {});
}

}  // namespace sspsim::engine
