#pragma once

#include <map>
#include <memory>

#include "engine/os/files/open_file.h"

namespace sspsim::engine {

// The process's file descriptors. Calls throw SyscallError.
class FileTable {
 public:
  static constexpr size_t kMostFiles = 256;

  // A copy, since another thread may close the descriptor while the caller is suspended.
  std::shared_ptr<OpenFile> at(int fd) const {
    const auto found = files_.find(fd);
    if (found == files_.end()) throw SyscallError{EBADF};
    return found->second;
  }
  // Before an open, which must change nothing if it cannot have a descriptor.
  void requireRoom() const {
    if (files_.size() >= kMostFiles) throw SyscallError{EMFILE};
  }
  // Returns the lowest free descriptor.
  int add(std::shared_ptr<OpenFile> file) {
    int fd = 0;
    while (files_.count(fd) != 0) ++fd;
    files_[fd] = std::move(file);
    return fd;
  }
  int duplicate(int fd) {
    requireRoom();
    return add(at(fd));
  }
  int duplicateAs(int fd, int as) {
    if (static_cast<size_t>(as) >= kMostFiles) throw SyscallError{EBADF};
    files_[as] = at(fd);
    return as;
  }
  void close(int fd) {
    if (files_.erase(fd) == 0) throw SyscallError{EBADF};
  }

 private:
  std::map<int, std::shared_ptr<OpenFile>> files_;
};

}  // namespace sspsim::engine
