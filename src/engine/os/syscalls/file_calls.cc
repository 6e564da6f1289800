// The system calls on files and paths.
#include <fcntl.h>
#include <linux/falloc.h>
#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>

#include "engine/os/threads/process.h"

namespace sspsim::engine {

std::string textAt(Thread& thread, uint64_t address) {
  std::string text;
  for (char letter = 0; thread.copyIn(&letter, address + text.size(), 1), letter != 0;) {
    text += letter;
    if (text.size() == PATH_MAX) throw SyscallError{ENAMETOOLONG};
  }
  return text;
}

Kernel::Result Kernel::fileCall(const Call& call) {
  Thread& thread = call.thread;
  const auto& [a, b, c, d, e, f] = call.argument;
  const int fd = static_cast<int>(a);
  switch (call.number) {
    case SYS_read:
      return files.read(thread, fd, b, c, -1);
    case SYS_write:
      return files.write(thread, fd, b, c, -1);
    case SYS_pread64:
    case SYS_pwrite64: {
      const auto offset = static_cast<int64_t>(d);
      if (offset < 0) return -EINVAL;
      return call.number == SYS_pread64 ? files.read(thread, fd, b, c, offset)
                                        : files.write(thread, fd, b, c, offset);
    }
    case SYS_readv:
    case SYS_writev:
      return transferPieces(call);
    case SYS_dup:
      return files.duplicate(fd);
    case SYS_dup2:
    case SYS_dup3:
      return files.duplicateAs(fd, static_cast<int>(b));
    case SYS_close:
      files.close(fd);
      return 0;
    case SYS_lseek:
      return files.seek(fd, static_cast<int64_t>(b), static_cast<int>(c));
    case SYS_fstat:
      files.stat(thread, fd, b);
      return 0;
    case SYS_fstatfs:
      return describeFileSystem(thread, files.inDaxFolder(fd), b);
    case SYS_ftruncate:
      files.resize(thread, fd, static_cast<int64_t>(b), false);
      return 0;
    case SYS_fallocate:
      if (b != 0) return -EOPNOTSUPP;
      if (static_cast<int64_t>(c) < 0 || static_cast<int64_t>(d) <= 0) return -EINVAL;
      files.resize(thread, fd, static_cast<int64_t>(c + d), true);
      return 0;
    case SYS_fsync:
    case SYS_fdatasync:
      files.sync(thread, fd);
      return 0;
    case SYS_getdents64:
      return files.list(thread, fd, b, c);
    // There is one process and one user, so locks and modes decide nothing.
    case SYS_flock:
    case SYS_fchmod:
    case SYS_fadvise64:
      files.flags(fd);
      return 0;
    case SYS_fcntl: {
      const int flags = files.flags(fd);
      if (b == F_GETFL) return flags;
      return b == F_GETFD || b == F_SETFD || b == F_SETLK || b == F_SETLKW ? 0 : -EINVAL;
    }
    case SYS_ioctl:
      return -ENOTTY;
    default:
      return std::nullopt;
  }
}

int64_t Kernel::transferPieces(const Call& call) {
  const auto& [fd, pieces, count, d, e, f] = call.argument;
  if (count > IOV_MAX) return -EINVAL;
  const auto transfer = call.number == SYS_readv ? &Files::read : &Files::write;
  int64_t total = 0;
  for (uint64_t i = 0; i < count; ++i) {
    std::array<uint64_t, 2> piece{};
    call.thread.copyIn(piece.data(), pieces + i * sizeof piece, sizeof piece);
    const int64_t done =
        (files.*transfer)(call.thread, static_cast<int>(fd), piece[0], piece[1], -1);
    total += done;
    if (static_cast<uint64_t>(done) < piece[1]) break;
  }
  return total;
}

int64_t Kernel::describeFileSystem(Thread& thread, bool isDax, uint64_t buffer) const {
  struct statfs shown{};
  shown.f_type = EXT4_SUPER_MAGIC;
  shown.f_bsize = shown.f_frsize = kPageBytes;
  shown.f_blocks = isDax ? dax.totalPages() : 0;
  shown.f_bfree = shown.f_bavail = isDax ? dax.freePages() : 0;
  shown.f_namelen = isDax ? Dax::kNameBytes - 1 : NAME_MAX;
  thread.copyOut(buffer, &shown, sizeof shown);
  return 0;
}

Kernel::Result Kernel::pathCall(const Call& call) {
  Thread& thread = call.thread;
  const auto& [a, b, c, d, e, f] = call.argument;
  const auto pathAt = [&](uint64_t folder, uint64_t address) {
    return files.pathFrom(static_cast<int>(folder), textAt(thread, address));
  };
  const auto access = [&](const std::string& path, uint64_t mode) {
    files.stat(thread, path, 0);
    return (mode & W_OK) == 0 || files.mayChange(path) ? 0 : -EROFS;
  };
  switch (call.number) {
    case SYS_open:
      return files.open(thread, textAt(thread, a), static_cast<int>(b));
    case SYS_creat:
      return files.open(thread, textAt(thread, a), O_WRONLY | O_CREAT | O_TRUNC);
    case SYS_openat:
      return files.open(thread, pathAt(a, b), static_cast<int>(c));
    case SYS_newfstatat:
      if (textAt(thread, b).empty()) {
        files.stat(thread, static_cast<int>(a), c);
      } else {
        files.stat(thread, pathAt(a, b), c);
      }
      return 0;
    case SYS_stat:
    case SYS_lstat:
      files.stat(thread, textAt(thread, a), b);
      return 0;
    case SYS_statfs:
      files.stat(thread, textAt(thread, a), 0);
      return describeFileSystem(thread, Files::inDaxFolder(textAt(thread, a)), b);
    case SYS_access:
      return access(textAt(thread, a), b);
    case SYS_faccessat:
      return access(pathAt(a, b), c);
    case SYS_chmod:
      return access(textAt(thread, a), W_OK);
    case SYS_truncate: {
      const int fd = files.open(thread, textAt(thread, a), O_WRONLY);
      files.resize(thread, fd, static_cast<int64_t>(b), false);
      files.close(fd);
      return 0;
    }
    case SYS_unlink:
    case SYS_rmdir:
      files.remove(thread, textAt(thread, a), call.number == SYS_rmdir);
      return 0;
    case SYS_unlinkat:
      files.remove(thread, pathAt(a, b), (c & AT_REMOVEDIR) != 0);
      return 0;
    case SYS_rename:
      files.rename(thread, textAt(thread, a), textAt(thread, b));
      return 0;
    case SYS_renameat:
      files.rename(thread, pathAt(a, b), pathAt(c, d));
      return 0;
    case SYS_mkdir:
      files.makeFolder(textAt(thread, a));
      return 0;
    case SYS_mkdirat:
      files.makeFolder(pathAt(a, b));
      return 0;
    case SYS_link:
    case SYS_linkat:
    case SYS_symlink:
    case SYS_symlinkat:
      return -EPERM;
    case SYS_readlink:
      if (!Files::inDaxFolder(textAt(thread, a))) return -ENOENT;
      files.stat(thread, textAt(thread, a), 0);
      return -EINVAL;
    case SYS_readlinkat:
    case SYS_getcwd:
      return -ENOENT;
    case SYS_umask:
      return S_IWGRP | S_IWOTH;
    default:
      return std::nullopt;
  }
}

}  // namespace sspsim::engine
