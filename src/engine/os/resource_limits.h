#pragma once

#include <sys/resource.h>

#include <array>

#include "engine/os/files/file_table.h"
#include "engine/os/loader/program.h"

namespace sspsim::engine {

// getrlimit's table. Calls throw SyscallError.
class ResourceLimits {
 public:
  ResourceLimits(FileTable& files, Program& program) : files_(files), program_(program) {
    limits_.fill({RLIM_INFINITY, RLIM_INFINITY});
    limits_[RLIMIT_STACK].rlim_cur = Program::kStackBytes;
    limits_[RLIMIT_NOFILE] = {FileTable::kUsualLimit, FileTable::kHardLimit};
  }

  rlimit get(unsigned resource) const {
    if (resource >= limits_.size()) throw SyscallError{EINVAL};
    return limits_[resource];
  }
  // False, with nothing done, for a limit that the simulated kernel would not keep to.
  bool set(unsigned resource, rlimit limit) {
    if (limit.rlim_cur > limit.rlim_max) throw SyscallError{EINVAL};
    if (limit.rlim_max > get(resource).rlim_max) throw SyscallError{EPERM};
    if (resource == RLIMIT_NOFILE) {
      files_.setLimit(limit.rlim_cur);
    } else if (resource == RLIMIT_STACK) {
      program_.growStack(limit.rlim_cur);
    } else if (resource != RLIMIT_CORE && limit.rlim_cur != RLIM_INFINITY) {
      return false;
    }
    limits_[resource] = limit;
    return true;
  }

 private:
  FileTable& files_;
  Program& program_;
  std::array<rlimit, RLIM_NLIMITS> limits_;
};

}  // namespace sspsim::engine
