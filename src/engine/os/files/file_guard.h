#pragma once

#include <string>
#include <vector>

#include "engine/os/threads/thread.h"

namespace sspsim::engine {

// Lets a kernel module protect the DAX files that it works on from the guest's own file calls. A
// `file` is a name in the DAX folder. Each call may suspend the thread.
class FileGuard {
 public:
  virtual ~FileGuard() = default;
  virtual bool isInUse(Thread& thread, const std::string& file) = 0;
  // Throws SyscallError if the file is in use. Otherwise it stays unused until `change` returns.
  virtual void whileUnused(Thread& thread, const std::string& file, const Done& change) = 0;
};

// All the modules' guards.
class FileGuards {
 public:
  void add(FileGuard& guard) { guards_.push_back(&guard); }

  bool isInUse(Thread& thread, const std::string& file) const {
    for (FileGuard* guard : guards_) {
      if (guard->isInUse(thread, file)) return true;
    }
    return false;
  }
  void whileUnused(Thread& thread, const std::string& file, const Done& change,
                   size_t first = 0) const {
    if (first == guards_.size()) return change();
    guards_[first]->whileUnused(thread, file,
                                [&] { whileUnused(thread, file, change, first + 1); });
  }

 private:
  std::vector<FileGuard*> guards_;
};

}  // namespace sspsim::engine
