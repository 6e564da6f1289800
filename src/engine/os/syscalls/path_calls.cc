// The system calls that find a file by its path, and those that show or change what stat says of
// it.
#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include <climits>

#include "engine/os/files/dax.h"
#include "engine/os/files/file_system.h"
#include "engine/os/loader/program.h"
#include "engine/os/syscalls/linux_calls.h"
#include "engine/os/threads/clocks.h"
#include "engine/os/threads/process.h"

namespace sspsim::engine {
namespace {

using Path = const std::string&;
using File = std::shared_ptr<OpenFile>;

constexpr uint64_t kBlockBytes = 512;
// The host's own figure would differ from run to run.
constexpr uint64_t kOtherPages = 1024 * kGiB / kPageBytes;

struct stat statOf(const FileStatus& status) {
  struct stat shown{};
  shown.st_dev = makedev(0, raw(status.device));
  shown.st_ino = status.inode;
  shown.st_mode = status.mode;
  shown.st_nlink = status.links;
  shown.st_uid = shown.st_gid = Process::kUser;
  shown.st_rdev = status.special;
  shown.st_size = static_cast<off_t>(status.size);
  shown.st_blksize = kPageBytes;
  shown.st_blocks = static_cast<blkcnt_t>(roundUp(status.size, kPageBytes) / kBlockBytes);
  shown.st_atim = status.times.accessed;
  shown.st_mtim = shown.st_ctim = status.times.modified;
  return shown;
}

struct statx statxOf(const struct stat& plain) {
  const auto stamp = [](timespec time) {
    return statx_timestamp{time.tv_sec, static_cast<uint32_t>(time.tv_nsec), {}};
  };
  struct statx shown{};
  shown.stx_mask = STATX_BASIC_STATS;
  shown.stx_dev_minor = minor(plain.st_dev);
  shown.stx_ino = plain.st_ino;
  shown.stx_mode = plain.st_mode;
  shown.stx_nlink = plain.st_nlink;
  shown.stx_uid = shown.stx_gid = plain.st_uid;
  shown.stx_rdev_major = major(plain.st_rdev);
  shown.stx_rdev_minor = minor(plain.st_rdev);
  shown.stx_size = plain.st_size;
  shown.stx_blksize = plain.st_blksize;
  shown.stx_blocks = plain.st_blocks;
  shown.stx_atime = stamp(plain.st_atim);
  shown.stx_mtime = shown.stx_ctime = stamp(plain.st_mtim);
  return shown;
}

void writeStatus(Thread& thread, const File& file, uint64_t buffer) {
  thread.memory().write(buffer, statOf(file->status()));
}

void writeFileSystemStatus(Thread& thread, const Dax& dax, const File& file, uint64_t buffer) {
  const bool inDax = file->status().device == FileStatus::Device::kDax;
  struct statfs shown{};
  shown.f_type = EXT4_SUPER_MAGIC;
  shown.f_bsize = shown.f_frsize = kPageBytes;
  shown.f_blocks = inDax ? dax.totalPages() : kOtherPages;
  shown.f_bfree = shown.f_bavail = inDax ? dax.freePages() : kOtherPages;
  shown.f_namelen = inDax ? Dax::kNameBytes - 1 : NAME_MAX;
  thread.memory().write(buffer, shown);
}

void addStatusCalls(SyscallTable& table) {
  table.add(SYS_fstat, [](Thread& thread, FileTable& files, int fd, uint64_t buffer) {
    writeStatus(thread, files.at(fd), buffer);
  });
  table.add(SYS_stat, [](Thread& thread, FileSystem& system, Path path, uint64_t buffer) {
    writeStatus(thread, system.find(thread, AT_FDCWD, path), buffer);
  });
  table.add(SYS_lstat, [](Thread& thread, FileSystem& system, Path path, uint64_t buffer) {
    writeStatus(thread, system.find(thread, AT_FDCWD, path, AT_SYMLINK_NOFOLLOW), buffer);
  });
  table.add(SYS_newfstatat, [](Thread& thread, FileSystem& system, int folder, Path path,
                               uint64_t buffer, int flags) {
    writeStatus(thread, system.find(thread, folder, path, flags), buffer);
  });
  table.add(SYS_statx, [](Thread& thread, FileSystem& system, int folder, Path path, int flags,
                          unsigned /*wanted*/, uint64_t buffer) {
    const File file = system.find(thread, folder, path, flags);
    thread.memory().write(buffer, statxOf(statOf(file->status())));
  });
  table.add(SYS_fstatfs, [](Thread& thread, FileTable& files, Dax& dax, int fd, uint64_t buffer) {
    writeFileSystemStatus(thread, dax, files.at(fd), buffer);
  });
  table.add(SYS_statfs, [](Thread& thread, FileSystem& system, Dax& dax, Path path, uint64_t to) {
    writeFileSystemStatus(thread, dax, system.find(thread, AT_FDCWD, path), to);
  });
  table.add(SYS_access, [](Thread& thread, FileSystem& system, Path path, int wanted) {
    system.checkAccess(thread, AT_FDCWD, path, wanted, 0);
  });
  table.add(SYS_faccessat, [](Thread& thread, FileSystem& system, int folder, Path path,
                              int wanted) { system.checkAccess(thread, folder, path, wanted, 0); });
  constexpr uint64_t kFaccessat2 = 439;
  table.add(kFaccessat2, &FileSystem::checkAccess);
  table.add({SYS_getxattr, SYS_lgetxattr, SYS_fgetxattr, SYS_listxattr, SYS_llistxattr,
             SYS_flistxattr, SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr},
            [] { return -EOPNOTSUPP; });
}

void changeTimes(Thread& thread, FileSystem& system, Clocks& clocks, int folder, uint64_t path,
                 uint64_t given, int flags) {
  const File file = path == 0
                        ? system.find(thread, folder, "", AT_EMPTY_PATH)
                        : system.find(thread, folder, thread.memory().readString(path), flags);
  FileTimes times{{0, UTIME_NOW}, {0, UTIME_NOW}};
  if (given != 0) times = thread.memory().read<FileTimes>(given);
  for (const auto field : {&FileTimes::accessed, &FileTimes::modified}) {
    timespec& time = times.*field;
    if (time.tv_nsec == UTIME_NOW) time = clocks.wallTime(thread);
    if (time.tv_nsec == UTIME_OMIT) time = file->status().times.*field;
    requireValid(static_cast<uint64_t>(time.tv_nsec) < kSecond);
  }
  file->changeTimes(times);
}

void addAttributeCalls(SyscallTable& table) {
  table.add(SYS_fchmod, [](Thread& thread, FileTable& files, int fd, mode_t mode) {
    files.at(fd)->changeMode(thread, mode & ALLPERMS);
  });
  table.add(SYS_chmod, [](Thread& thread, FileSystem& system, Path path, mode_t mode) {
    system.find(thread, AT_FDCWD, path)->changeMode(thread, mode & ALLPERMS);
  });
  table.add(SYS_fchmodat,
            [](Thread& thread, FileSystem& system, int folder, Path path, mode_t mode) {
              system.find(thread, folder, path)->changeMode(thread, mode & ALLPERMS);
            });
  table.add(SYS_fchown, [](FileTable& files, int fd, int user, int group) {
    files.at(fd);
    requireOwnIds(user, group);
  });
  table.add({SYS_chown, SYS_lchown},
            [](Thread& thread, FileSystem& system, Path path, int user, int group) {
              system.find(thread, AT_FDCWD, path, AT_SYMLINK_NOFOLLOW);
              requireOwnIds(user, group);
            });
  table.add(SYS_fchownat, [](Thread& thread, FileSystem& system, int folder, Path path, int user,
                             int group, int flags) {
    system.find(thread, folder, path, flags);
    requireOwnIds(user, group);
  });
  table.add(SYS_utimensat, changeTimes);
  table.add(SYS_umask, &FileSystem::setCreationMask);
}

int openAt(Thread& thread, Services& services, int folder, Path path, int flags, mode_t mode) {
  auto& files = services.get<FileTable>();
  files.lowestFree();
  File file = services.get<FileSystem>().open(thread, folder, path, flags, mode);
  if ((flags & O_TRUNC) != 0) dropPagesPastEnds(thread, services);
  return files.add(std::move(file), flags);
}

// A static glibc asks where the program is as it starts, for dlopen's $ORIGIN alone, and keeps the
// answer on its heap. Every stat would then depend on the folder that the binary lies in.
bool isStaticLibraryStarting(Thread& thread, const ElfFile& elf) {
  const ElfFile::Symbol* caller =
      thread.isGuests() ? elf.functionAt(thread.executor().pc()) : nullptr;
  return caller != nullptr && caller->name == "_dl_get_origin";
}

uint64_t readLinkAt(Thread& thread, FileSystem& system, Program& program, int folder, Path path,
                    uint64_t buffer, int size) {
  requireValid(size > 0);
  if (isStaticLibraryStarting(thread, program.elf())) throw SyscallError{ENOENT};
  const std::string target =
      system.find(thread, folder, path, AT_SYMLINK_NOFOLLOW)->linkTarget().substr(0, size);
  thread.memory().copyOut(buffer, target.data(), target.size());
  return target.size();
}

void addFolderCalls(SyscallTable& table) {
  table.add(SYS_mkdirat, &FileSystem::makeFolder);
  table.add(SYS_mkdir, [](Thread& thread, FileSystem& system, Path path, mode_t mode) {
    system.makeFolder(thread, AT_FDCWD, path, mode);
  });
  table.add(SYS_unlinkat, &FileSystem::remove);
  table.add(SYS_unlink, [](Thread& thread, FileSystem& system, Path path) {
    system.remove(thread, AT_FDCWD, path, 0);
  });
  table.add(SYS_rmdir, [](Thread& thread, FileSystem& system, Path path) {
    system.remove(thread, AT_FDCWD, path, AT_REMOVEDIR);
  });
  table.add(SYS_renameat2, &FileSystem::rename);
  table.add(SYS_renameat,
            [](Thread& thread, FileSystem& system, int fromFolder, Path from, int toFolder,
               Path to) { system.rename(thread, fromFolder, from, toFolder, to, 0); });
  table.add(SYS_rename, [](Thread& thread, FileSystem& system, Path from, Path to) {
    system.rename(thread, AT_FDCWD, from, AT_FDCWD, to, 0);
  });
  table.add({SYS_link, SYS_linkat, SYS_symlink, SYS_symlinkat, SYS_mknod, SYS_mknodat},
            [](Remarks& remarks) {
              remarks.add("the guest was refused a link or a special file, as it can make none");
              return -EPERM;
            });
  table.add(SYS_chdir, [](Thread& thread, FileSystem& system, Path path) {
    system.changeFolder(*system.find(thread, AT_FDCWD, path));
  });
  table.add(SYS_fchdir, [](FileSystem& system, FileTable& files, int fd) {
    system.changeFolder(*files.at(fd));
  });
  table.add(SYS_getcwd, [](Thread& thread, FileSystem& system, uint64_t buffer, uint64_t size) {
    const std::string folder = system.workingFolder();
    if (folder.size() >= size) throw SyscallError{ERANGE};
    thread.memory().copyOut(buffer, folder.c_str(), folder.size() + 1);
    return folder.size() + 1;
  });
}

}  // namespace

void addPathCalls(SyscallTable& table) {
  addStatusCalls(table);
  addAttributeCalls(table);
  addFolderCalls(table);
  table.add(SYS_openat, openAt);
  table.add(SYS_open, [](Thread& thread, Services& services, Path path, int flags, mode_t mode) {
    return openAt(thread, services, AT_FDCWD, path, flags, mode);
  });
  table.add(SYS_creat, [](Thread& thread, Services& services, Path path, mode_t mode) {
    return openAt(thread, services, AT_FDCWD, path, O_WRONLY | O_CREAT | O_TRUNC, mode);
  });
  table.add(SYS_truncate,
            [](Thread& thread, Services& services, FileSystem& system, Path path, int64_t size) {
              const uint64_t bytes = nonNegative(size);
              system.open(thread, AT_FDCWD, path, O_WRONLY)->resize(thread, bytes);
              dropPagesPastEnds(thread, services);
            });
  table.add(SYS_readlinkat, readLinkAt);
  table.add(SYS_readlink, [](Thread& thread, FileSystem& system, Program& program, Path path,
                             uint64_t buffer, int size) {
    return readLinkAt(thread, system, program, AT_FDCWD, path, buffer, size);
  });
}

}  // namespace sspsim::engine
