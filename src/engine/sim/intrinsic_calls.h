#pragma once

#include <map>
#include <set>

#include "engine/os/loader/elf_file.h"
#include "engine/os/threads/thread_scheduler.h"

namespace sspsim::engine {

// Lets a profile treat the intrinsics as if they were all inline. Whether a commit goes through a
// function of ssp_isa depends on details, such as an allocation in its section.
class IntrinsicCalls {
 public:
  IntrinsicCalls(const ElfFile& elf, const ThreadScheduler& threads);

  // The block to charge, as the core's thread starts on the one at `pc`.
  uint64_t chargedFor(CoreId core, uint64_t pc);

 private:
  struct Caller {
    uint64_t block = 0;
    uint64_t stack = 0;  // The stack pointer on entry to the intrinsic; zero outside one.
  };

  const ThreadScheduler& threads_;
  std::set<uint64_t> entries_;
  std::map<const Thread*, Caller> callers_;
};

}  // namespace sspsim::engine
