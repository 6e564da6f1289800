// The system calls on descriptors and paths.
#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include <climits>

#include "engine/os/files/file_system.h"
#include "engine/os/syscalls/linux_calls.h"

namespace sspsim::engine {
namespace {

using Path = const std::string&;
enum class Direction : uint8_t { kRead, kWrite };

uint64_t nonNegative(int64_t value) {
  if (value < 0) throw SyscallError{EINVAL};
  return value;
}

uint64_t transfer(Direction direction, Thread& thread, const FileTable& files, int fd,
                  uint64_t buffer, uint64_t size, OpenFile::Offset offset) {
  const std::shared_ptr<OpenFile> file = files.at(fd);
  const bool reads = direction == Direction::kRead;
  if (reads ? !file->readable() : !file->writable()) throw SyscallError{EBADF};
  return reads ? file->read(thread, buffer, size, offset)
               : file->write(thread, buffer, size, offset);
}

template <Direction kDirection>
uint64_t transferNext(Thread& thread, FileTable& files, int fd, uint64_t buffer, uint64_t size) {
  return transfer(kDirection, thread, files, fd, buffer, size, std::nullopt);
}

template <Direction kDirection>
uint64_t transferAt(Thread& thread, FileTable& files, int fd, uint64_t buffer, uint64_t size,
                    int64_t offset) {
  return transfer(kDirection, thread, files, fd, buffer, size, nonNegative(offset));
}

template <Direction kDirection>
uint64_t transferVector(Thread& thread, FileTable& files, int fd, uint64_t pieces, uint64_t count) {
  struct Piece {
    uint64_t buffer, size;
  };
  if (count > IOV_MAX) throw SyscallError{EINVAL};
  uint64_t total = 0;
  for (uint64_t i = 0; i < count; ++i) {
    const auto piece = thread.memory().read<Piece>(pieces + i * sizeof(Piece));
    const uint64_t done = transferNext<kDirection>(thread, files, fd, piece.buffer, piece.size);
    total += done;
    if (done < piece.size) break;
  }
  return total;
}

void truncateFile(Thread& thread, const std::shared_ptr<OpenFile>& file, int64_t size) {
  if (!file->writable()) throw SyscallError{EINVAL};
  file->resize(thread, nonNegative(size));
}

void allocate(Thread& thread, FileTable& files, int fd, uint64_t mode, int64_t offset,
              int64_t bytes) {
  if (mode != 0) throw SyscallError{EOPNOTSUPP};
  if (bytes == 0) throw SyscallError{EINVAL};
  const uint64_t end = nonNegative(offset) + nonNegative(bytes);
  const std::shared_ptr<OpenFile> file = files.at(fd);
  if (!file->writable() || end > file->status().size) {
    truncateFile(thread, file, static_cast<int64_t>(end));
  }
}

int control(FileTable& files, int fd, uint64_t command) {
  const int flags = files.at(fd)->flags();
  if (command == F_GETFL) return flags;
  if (command == F_GETFD || command == F_SETFD || command == F_SETLK || command == F_SETLKW) {
    return 0;
  }
  throw SyscallError{EINVAL};
}

void writeStatus(Thread& thread, uint64_t buffer, FileStatus status) {
  constexpr unsigned kPseudoTerminals = 136, kBlockBytes = 512;
  struct stat shown{};
  shown.st_mode = status.mode;
  shown.st_rdev = S_ISCHR(status.mode) ? makedev(kPseudoTerminals, 0) : 0;
  shown.st_ino = status.inode;
  shown.st_nlink = 1;
  shown.st_size = static_cast<off_t>(status.size);
  shown.st_blksize = kPageBytes;
  shown.st_blocks = static_cast<blkcnt_t>(roundUp(status.size, kPageBytes) / kBlockBytes);
  thread.memory().writeUnlessNull(buffer, shown);
}

// `dax` is null for the host's file system.
void writeFileSystemStatus(Thread& thread, uint64_t buffer, const Dax* dax) {
  struct statfs shown{};
  shown.f_type = EXT4_SUPER_MAGIC;
  shown.f_bsize = shown.f_frsize = kPageBytes;
  shown.f_blocks = dax != nullptr ? dax->totalPages() : 0;
  shown.f_bfree = shown.f_bavail = dax != nullptr ? dax->freePages() : 0;
  shown.f_namelen = dax != nullptr ? Dax::kNameBytes - 1 : NAME_MAX;
  thread.memory().write(buffer, shown);
}

void addDescriptorCalls(SyscallTable& table) {
  table.add(SYS_read, transferNext<Direction::kRead>);
  table.add(SYS_write, transferNext<Direction::kWrite>);
  table.add(SYS_pread64, transferAt<Direction::kRead>);
  table.add(SYS_pwrite64, transferAt<Direction::kWrite>);
  table.add(SYS_readv, transferVector<Direction::kRead>);
  table.add(SYS_writev, transferVector<Direction::kWrite>);
  table.add(SYS_dup, &FileTable::duplicate);
  table.add({SYS_dup2, SYS_dup3}, &FileTable::duplicateAs);
  table.add(SYS_close, &FileTable::close);
  table.add(SYS_lseek, [](FileTable& files, int fd, int64_t offset, int whence) {
    return files.at(fd)->seek(offset, whence);
  });
  table.add(SYS_fstat, [](Thread& thread, FileTable& files, int fd, uint64_t buffer) {
    writeStatus(thread, buffer, files.at(fd)->status());
  });
  table.add(SYS_fstatfs, [](Thread& thread, FileTable& files, Dax& dax, int fd, uint64_t buffer) {
    const bool inDax = DaxFile::behind(*files.at(fd)) || DaxFolder::is(*files.at(fd));
    writeFileSystemStatus(thread, buffer, inDax ? &dax : nullptr);
  });
  table.add(SYS_ftruncate, [](Thread& thread, FileTable& files, int fd, int64_t size) {
    truncateFile(thread, files.at(fd), size);
  });
  table.add(SYS_fallocate, allocate);
  table.add({SYS_fsync, SYS_fdatasync},
            [](Thread& thread, FileTable& files, int fd) { files.at(fd)->sync(thread); });
  table.add(SYS_getdents64, [](Thread& thread, FileTable& files, int fd, uint64_t buffer,
                               uint64_t size) { return files.at(fd)->list(thread, buffer, size); });
  // There is one process and one user, so locks and modes decide nothing.
  table.add({SYS_flock, SYS_fchmod, SYS_fadvise64}, [](FileTable& files, int fd) { files.at(fd); });
  table.add(SYS_fcntl, control);
  table.add(SYS_ioctl, [] { return -ENOTTY; });
}

int openPath(Thread& thread, FileSystem& system, FileTable& files, Path path, int flags) {
  files.requireRoom();
  return files.add(system.open(thread, path, flags));
}

void checkAccess(Thread& thread, FileSystem& system, Path path, uint64_t mode) {
  system.status(thread, path);
  if ((mode & W_OK) != 0 && !system.mayChange(path)) throw SyscallError{EROFS};
}

void addPathCalls(SyscallTable& table) {
  table.add(SYS_open, openPath);
  table.add(SYS_creat, [](Thread& thread, FileSystem& system, FileTable& files, Path path) {
    return openPath(thread, system, files, path, O_WRONLY | O_CREAT | O_TRUNC);
  });
  table.add({SYS_stat, SYS_lstat},
            [](Thread& thread, FileSystem& system, Path path, uint64_t buffer) {
              writeStatus(thread, buffer, system.status(thread, path));
            });
  table.add(SYS_statfs,
            [](Thread& thread, FileSystem& system, Dax& dax, Path path, uint64_t buffer) {
              system.status(thread, path);
              writeFileSystemStatus(thread, buffer, FileSystem::inDaxFolder(path) ? &dax : nullptr);
            });
  table.add(SYS_access, checkAccess);
  table.add(SYS_chmod, [](Thread& thread, FileSystem& system, Path path) {
    checkAccess(thread, system, path, W_OK);
  });
  table.add(SYS_truncate, [](Thread& thread, FileSystem& system, Path path, int64_t size) {
    truncateFile(thread, system.open(thread, path, O_WRONLY), size);
  });
  table.add(SYS_unlink, [](Thread& thread, FileSystem& system, Path path) {
    system.remove(thread, path, false);
  });
  table.add(SYS_rmdir, [](Thread& thread, FileSystem& system, Path path) {
    system.remove(thread, path, true);
  });
  table.add(SYS_rename, &FileSystem::rename);
  table.add(SYS_mkdir, &FileSystem::makeFolder);
  table.add({SYS_link, SYS_linkat, SYS_symlink, SYS_symlinkat}, [] { return -EPERM; });
  table.add(SYS_readlink, [](Thread& thread, FileSystem& system, Path path) {
    if (!FileSystem::inDaxFolder(path)) return -ENOENT;
    system.status(thread, path);
    return -EINVAL;
  });
  table.add({SYS_readlinkat, SYS_getcwd}, [] { return -ENOENT; });
  table.add(SYS_umask, [] { return S_IWGRP | S_IWOTH; });
}

// Their paths may be relative to an open folder.
void addRelativePathCalls(SyscallTable& table) {
  table.add(SYS_openat, [](Thread& thread, FileSystem& system, FileTable& files, int folder,
                           Path path, int flags) {
    return openPath(thread, system, files, FileSystem::resolve(files, folder, path), flags);
  });
  table.add(SYS_newfstatat, [](Thread& thread, FileSystem& system, FileTable& files, int folder,
                               Path path, uint64_t buffer) {
    writeStatus(thread, buffer,
                path.empty() ? files.at(folder)->status()
                             : system.status(thread, FileSystem::resolve(files, folder, path)));
  });
  table.add(SYS_faccessat, [](Thread& thread, FileSystem& system, FileTable& files, int folder,
                              Path path, uint64_t mode) {
    checkAccess(thread, system, FileSystem::resolve(files, folder, path), mode);
  });
  table.add(SYS_unlinkat, [](Thread& thread, FileSystem& system, FileTable& files, int folder,
                             Path path, uint64_t flags) {
    system.remove(thread, FileSystem::resolve(files, folder, path), (flags & AT_REMOVEDIR) != 0);
  });
  table.add(SYS_renameat, [](Thread& thread, FileSystem& system, FileTable& files, int fromFolder,
                             Path from, int toFolder, Path to) {
    system.rename(thread, FileSystem::resolve(files, fromFolder, from),
                  FileSystem::resolve(files, toFolder, to));
  });
  table.add(SYS_mkdirat, [](FileSystem& system, FileTable& files, int folder, Path path) {
    system.makeFolder(FileSystem::resolve(files, folder, path));
  });
}

}  // namespace

void addFileCalls(SyscallTable& table) {
  addDescriptorCalls(table);
  addPathCalls(table);
  addRelativePathCalls(table);
}

}  // namespace sspsim::engine
