// The system calls that read, write and control an open file.
#include <linux/falloc.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <climits>

#include "engine/os/files/dax.h"
#include "engine/os/files/file_table.h"
#include "engine/os/files/kernel_volume.h"
#include "engine/os/files/memory_file.h"
#include "engine/os/files/pipes.h"
#include "engine/os/syscalls/linux_calls.h"

namespace sspsim::engine {
namespace {

using Offset = OpenFile::Offset;
enum class Direction : uint8_t { kRead, kWrite };

// As on Linux, one call moves no more.
constexpr uint64_t kMostAtOnce = 0x7ffff000;
// The kernel's O_LARGEFILE, which every file that has a path gets.
constexpr int kLargeFile = 0100000;

// For any use but to look at the file.
std::shared_ptr<OpenFile> opened(const FileTable& files, int fd) {
  std::shared_ptr<OpenFile> file = files.at(fd);
  if ((file->flags() & O_PATH) != 0) throw SyscallError{EBADF};
  return file;
}

std::shared_ptr<OpenFile> openedFor(Direction direction, const FileTable& files, int fd) {
  std::shared_ptr<OpenFile> file = files.at(fd);
  if (direction == Direction::kRead ? !file->readable() : !file->writable()) {
    throw SyscallError{EBADF};
  }
  return file;
}

uint64_t transfer(Direction direction, Thread& thread, OpenFile& file, uint64_t buffer,
                  uint64_t size, Offset offset) {
  size = std::min(size, kMostAtOnce);
  return direction == Direction::kRead ? file.read(thread, buffer, size, offset)
                                       : file.write(thread, buffer, size, offset);
}

uint64_t transferPieces(Direction direction, Thread& thread, OpenFile& file, uint64_t list,
                        uint64_t count, Offset offset) {
  struct Piece {
    uint64_t buffer, size;
  };
  requireValid(count <= IOV_MAX);
  std::vector<Piece> pieces(count);
  thread.memory().copyIn(pieces.data(), list, count * sizeof(Piece));
  for (const Piece& piece : pieces) nonNegative(static_cast<int64_t>(piece.size));
  return transferInParts([&](uint64_t& total) {
    for (const Piece& piece : pieces) {
      if (total != 0 && direction == Direction::kRead && (file.readiness() & POLLIN) == 0) break;
      const uint64_t done = transfer(direction, thread, file, piece.buffer, piece.size,
                                     offset ? Offset(*offset + total) : offset);
      total += done;
      if (done < piece.size) break;
    }
  });
}

template <Direction kDirection, auto kTransfer>
void addTransfer(SyscallTable& table, uint64_t atPosition, uint64_t atOffset) {
  table.add(atPosition, [](Thread& thread, FileTable& files, int fd, uint64_t from, uint64_t size) {
    return kTransfer(kDirection, thread, *openedFor(kDirection, files, fd), from, size, {});
  });
  table.add(atOffset, [](Thread& thread, FileTable& files, int fd, uint64_t from, uint64_t size,
                         int64_t offset) {
    const uint64_t at = nonNegative(offset);
    return kTransfer(kDirection, thread, *openedFor(kDirection, files, fd), from, size, at);
  });
}

void allocate(Thread& thread, FileTable& files, int fd, int mode, int64_t offset, int64_t bytes) {
  requireValid(offset >= 0 && bytes > 0);
  if (mode != 0) throw SyscallError{EOPNOTSUPP};
  const std::shared_ptr<OpenFile> file = openedFor(Direction::kWrite, files, fd);
  const FileStatus status = file->status();
  if (!S_ISREG(status.mode)) throw SyscallError{S_ISFIFO(status.mode) ? ESPIPE : ENODEV};
  if (offset > INT64_MAX - bytes) throw SyscallError{EFBIG};
  file->grow(thread, offset + bytes);
}

void syncAll(Thread& thread, Dax& dax) {
  for (const Dax::Handle& file : dax.list()) dax.sync(thread, *file);
}

int duplicateAs(Thread& thread, FileTable& files, int fd, int as, int flags) {
  const std::shared_ptr<OpenFile> file = files.at(fd);
  if (static_cast<uint64_t>(as) >= files.limit()) throw SyscallError{EBADF};
  if (as == fd) return as;
  if (files.all().count(as) != 0) files.close(thread, as);
  return files.add(file, flags, as);
}

uint64_t controlPipe(OpenFile& file, std::optional<uint64_t> wanted) {
  const auto* end = dynamic_cast<PipeEnd*>(&file);
  if (end == nullptr) throw SyscallError{EBADF};
  if (!wanted) return end->pipe().capacity;
  if (*wanted > kMiB) throw SyscallError{EPERM};
  uint64_t capacity = kPageBytes;
  while (capacity < *wanted) capacity *= 2;
  if (capacity < end->pipe().bytes.size()) throw SyscallError{EBUSY};
  return end->pipe().capacity = capacity;
}

int64_t control(Thread& thread, FileTable& files, FileLocks& locks, int fd, int command,
                uint64_t argument) {
  const std::shared_ptr<OpenFile> file = files.at(fd);
  const auto number = static_cast<int>(argument);
  switch (command) {
    case F_DUPFD:
    case F_DUPFD_CLOEXEC:
      requireValid(static_cast<uint64_t>(number) < files.limit());
      return files.add(file, command == F_DUPFD ? 0 : O_CLOEXEC, number);
    case F_GETFD:
      return files.entry(fd).closesOnExec ? FD_CLOEXEC : 0;
    case F_SETFD:
      files.entry(fd).closesOnExec = (number & FD_CLOEXEC) != 0;
      return 0;
    case F_GETFL:
      return file->flags() |
             (file->path().empty() || (file->flags() & O_PATH) != 0 ? 0 : kLargeFile);
    case F_SETFL:
      opened(files, fd)->setFlags(number);
      return 0;
    case F_GETLK:
    case F_SETLK:
    case F_SETLKW:
    case F_OFD_GETLK:
    case F_OFD_SETLK:
    case F_OFD_SETLKW:
      locks.control(thread, opened(files, fd), command, argument);
      return 0;
    case F_GETPIPE_SZ:
      return static_cast<int64_t>(controlPipe(*file, std::nullopt));
    case F_SETPIPE_SZ:
      return static_cast<int64_t>(controlPipe(*file, static_cast<unsigned>(number)));
    default:
      throw SyscallError{EINVAL};
  }
}

void controlDevice(Thread& thread, FileTable& files, int fd, uint32_t request, uint64_t argument) {
  const std::shared_ptr<OpenFile> file = opened(files, fd);
  if (request == FIOCLEX || request == FIONCLEX) {
    files.entry(fd).closesOnExec = request == FIOCLEX;
  } else if (request == FIONBIO) {
    const int others = file->flags() & ~O_NONBLOCK;
    file->setFlags(others | (thread.memory().read<int>(argument) != 0 ? O_NONBLOCK : 0));
  } else if (request == FIONREAD) {
    thread.memory().write(argument, static_cast<int>(file->bytesReady()));
  } else {
    throw SyscallError{ENOTTY};
  }
}

void addTableCalls(SyscallTable& table) {
  table.add(SYS_close, &FileTable::close);
  table.add(SYS_close_range,
            [](Thread& thread, FileTable& files, unsigned first, unsigned last, unsigned flags) {
              constexpr unsigned kOnlyOnExec = 4;
              requireValid(first <= last && (flags & ~kOnlyOnExec) == 0);
              for (const auto& [fd, entry] : std::map(files.all())) {
                if (fd - first > last - first) continue;
                files.entry(fd).closesOnExec = true;
                if (flags == 0) files.close(thread, fd);
              }
            });
  table.add(SYS_dup, [](FileTable& files, int fd) { return files.add(files.at(fd)); });
  table.add(SYS_dup2, [](Thread& thread, FileTable& files, int fd, int as) {
    return duplicateAs(thread, files, fd, as, 0);
  });
  table.add(SYS_dup3, [](Thread& thread, FileTable& files, int fd, int as, int flags) {
    requireValid(fd != as && (flags & ~O_CLOEXEC) == 0);
    return duplicateAs(thread, files, fd, as, flags);
  });
  table.add(SYS_memfd_create, [](FileTable& files, AddressSpace& space, KernelVolume& kernel,
                                 const std::string& name, unsigned flags) {
    requireValid((flags & ~(MFD_CLOEXEC | MFD_ALLOW_SEALING)) == 0);
    auto pages =
        std::make_shared<MemoryPages>("/memfd:" + name + " (deleted)", space, kernel.newInode());
    return files.add(std::make_shared<MemoryFile>(O_RDWR, std::move(pages)),
                     (flags & MFD_CLOEXEC) != 0 ? O_CLOEXEC : 0);
  });
}

}  // namespace

void addDescriptorCalls(SyscallTable& table) {
  addTableCalls(table);
  addTransfer<Direction::kRead, transfer>(table, SYS_read, SYS_pread64);
  addTransfer<Direction::kWrite, transfer>(table, SYS_write, SYS_pwrite64);
  addTransfer<Direction::kRead, transferPieces>(table, SYS_readv, SYS_preadv);
  addTransfer<Direction::kWrite, transferPieces>(table, SYS_writev, SYS_pwritev);
  table.add(SYS_lseek, [](FileTable& files, int fd, int64_t offset, int whence) {
    return opened(files, fd)->seek(offset, whence);
  });
  table.add(SYS_ftruncate,
            [](Thread& thread, Services& services, FileTable& files, int fd, int64_t size) {
              const std::shared_ptr<OpenFile> file = opened(files, fd);
              requireValid(size >= 0 && file->writable());
              file->resize(thread, size);
              dropPagesPastEnds(thread, services);
            });
  table.add(SYS_fallocate, allocate);
  table.add({SYS_fsync, SYS_fdatasync},
            [](Thread& thread, FileTable& files, int fd) { opened(files, fd)->sync(thread); });
  table.add(SYS_sync, syncAll);
  table.add(SYS_syncfs, [](Thread& thread, Dax& dax, FileTable& files, int fd) {
    if (opened(files, fd)->status().device == FileStatus::Device::kDax) syncAll(thread, dax);
  });
  table.add(SYS_getdents64,
            [](Thread& thread, FileTable& files, int fd, uint64_t buffer, unsigned size) {
              return opened(files, fd)->list(thread, buffer, size);
            });
  table.add(SYS_flock, [](Thread& thread, FileTable& files, FileLocks& locks, int fd, int how) {
    locks.lockWhole(thread, opened(files, fd), how);
  });
  table.add(SYS_fadvise64,
            [](FileTable& files, int fd, int64_t /*offset*/, int64_t bytes, unsigned advice) {
              if (S_ISFIFO(opened(files, fd)->status().mode)) throw SyscallError{ESPIPE};
              requireValid(bytes >= 0 && advice <= POSIX_FADV_NOREUSE);
            });
  table.add(SYS_fcntl, control);
  table.add(SYS_ioctl, controlDevice);
}

}  // namespace sspsim::engine
