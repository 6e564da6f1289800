#pragma once

#include <memory>
#include <string>

#include "engine/os/files/open_file.h"

namespace sspsim::engine {

// One part of the guest's tree of files. Calls throw SyscallError, and by default change nothing.
class Volume {
 public:
  virtual ~Volume() = default;

  // With O_PATH, for a file that is only to be looked at. `mode` is that of a new file.
  virtual std::shared_ptr<OpenFile> open(Thread& thread, const std::string& path, int flags,
                                         mode_t mode) = 0;
  // The file exists, and has this status. `wanted` is as for access.
  virtual void checkAccess(const std::string& /*path*/, const FileStatus& status, int wanted) {
    constexpr unsigned kOwnerShift = 6;
    if ((wanted & ~(status.mode >> kOwnerShift)) != 0) throw SyscallError{EACCES};
  }
  // It exists, and is a folder if `folder` says so.
  virtual void remove(Thread& /*thread*/, const std::string& /*path*/, bool /*folder*/) {
    throw SyscallError{EACCES};
  }
  virtual void rename(Thread& /*thread*/, const std::string& /*from*/, const std::string& /*to*/) {
    throw SyscallError{EACCES};
  }
  // Nothing has that name yet.
  virtual void makeFolder(Thread& /*thread*/, const std::string& /*path*/, mode_t /*mode*/) {
    throw SyscallError{EPERM};
  }

 protected:
  void checkOpen(const std::string& path, const FileStatus& status, int flags) {
    if ((flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL)) throw SyscallError{EEXIST};
    if ((flags & O_DIRECTORY) != 0 && !S_ISDIR(status.mode)) throw SyscallError{ENOTDIR};
    if ((flags & O_PATH) != 0) return;
    if (S_ISLNK(status.mode)) throw SyscallError{ELOOP};
    const int access = flags & O_ACCMODE;
    const bool writes = access != O_RDONLY || (flags & O_TRUNC) != 0;
    if (S_ISDIR(status.mode) && (writes || (flags & O_CREAT) != 0)) throw SyscallError{EISDIR};
    checkAccess(path, status, (access != O_WRONLY ? R_OK : 0) | (writes ? W_OK : 0));
  }
};

}  // namespace sspsim::engine
