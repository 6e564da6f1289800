#include "engine/os/syscalls/table.h"

namespace sspsim::engine {

void SyscallTable::insert(uint64_t number, Handler handler) {
  if (!handlers_.emplace(number, std::move(handler)).second) {
    throw std::logic_error("system call " + std::to_string(number) + " has two handlers");
  }
}

int64_t SyscallTable::call(uint64_t number, const SyscallArguments& arguments, Thread& thread,
                           Services& services) const {
  const auto found = handlers_.find(number);
  if (found == handlers_.end()) refuseSyscall(number);
  try {
    Call call(arguments, thread, services);
    return found->second(call);
  } catch (const SyscallError& error) {
    return -error.number;
  }
}

void refuseSyscall(uint64_t number) {
  throw GuestError("unsupported system call " + std::to_string(number));
}

}  // namespace sspsim::engine
