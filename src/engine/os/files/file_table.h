#pragma once

#include <map>
#include <memory>

#include "engine/os/files/file_locks.h"

namespace sspsim::engine {

// The process's file descriptors. Calls throw SyscallError.
class FileTable {
 public:
  // RLIMIT_NOFILE: at the start, and at most.
  static constexpr uint64_t kUsualLimit = 1024, kHardLimit = 4096;

  struct Entry {
    std::shared_ptr<OpenFile> file;
    bool closesOnExec = false;
  };

  FileTable(FileLocks& locks, FileEvents& events) : locks_(locks), events_(events) {}

  const std::map<int, Entry>& all() const { return files_; }
  Entry& entry(int fd) {
    const auto found = files_.find(fd);
    if (found == files_.end()) throw SyscallError{EBADF};
    return found->second;
  }
  // A copy, since another thread may close the descriptor while the caller is suspended.
  std::shared_ptr<OpenFile> at(int fd) const {
    const auto found = files_.find(fd);
    if (found == files_.end()) throw SyscallError{EBADF};
    return found->second.file;
  }
  uint64_t limit() const { return limit_; }
  void setLimit(uint64_t limit) { limit_ = limit; }

  // An open asks this first, since it must change nothing if it cannot have a descriptor.
  int lowestFree(int from = 0) const {
    while (files_.count(from) != 0) ++from;
    if (static_cast<uint64_t>(from) >= limit_) throw SyscallError{EMFILE};
    return from;
  }
  // Of `flags` only O_CLOEXEC counts.
  int add(std::shared_ptr<OpenFile> file, int flags = 0, int from = 0) {
    const int fd = lowestFree(from);
    files_[fd] = {std::move(file), (flags & O_CLOEXEC) != 0};
    return fd;
  }
  void close(Thread& thread, int fd) {
    locks_.closed(*entry(fd).file);
    files_.erase(fd);
    events_.notify(thread.now());
  }

 private:
  FileLocks& locks_;
  FileEvents& events_;
  uint64_t limit_ = kUsualLimit;
  std::map<int, Entry> files_;
};

}  // namespace sspsim::engine
