#include "engine/sim/intrinsic_calls.h"

#include <string_view>

namespace sspsim::engine {

IntrinsicCalls::IntrinsicCalls(const ElfFile& elf, const ThreadScheduler& threads)
    : threads_(threads) {
  const std::set<std::string_view> names{"ssp_begin_again", "ssp_close",       "ssp_abort",
                                         "ssp_store_open",  "ssp_store_close", "pm_persist",
                                         "pm_memcpy",       "pm_memmove",      "pm_memset"};
  for (const ElfFile::Symbol& function : elf.functions()) {
    if (names.count(function.name) != 0) entries_.insert(function.address);
  }
}

// The stack pointer shows the end of a tail call, and a longjmp, as it does a return.
uint64_t IntrinsicCalls::chargedFor(CoreId core, uint64_t pc) {
  Thread* thread = threads_.on(core);
  if (thread == nullptr || !thread->isGuests()) return pc;
  Caller& caller = callers_[thread];
  const uint64_t stack = thread->executor().get(Register::kRsp);
  if (stack <= caller.stack) return caller.block;
  const bool enters = caller.block != 0 && entries_.count(pc) != 0;
  caller = enters ? Caller{caller.block, stack} : Caller{pc, 0};
  return caller.block;
}

}  // namespace sspsim::engine
