#include "engine/os/syscalls/table.h"

#include "engine/os/remarks.h"
#include "engine/os/syscalls/names.h"

namespace sspsim::engine {

void SyscallTable::insert(uint64_t number, Handler handler) {
  if (!handlers_.emplace(number, std::move(handler)).second) {
    throw std::logic_error("system call " + std::to_string(number) + " has two handlers");
  }
}

int64_t SyscallTable::call(uint64_t number, const SyscallArguments& arguments, Thread& thread,
                           Services& services) const {
  const auto found = handlers_.find(number);
  try {
    if (found == handlers_.end()) throw UnknownCall{describeSyscall(number)};
    Call call(arguments, thread, services);
    return found->second(call);
  } catch (const SyscallError& error) {
    return -error.number;
  } catch (const UnknownCall& call) {
    services.get<Remarks>().add("the guest's system call " + call.name +
                                " is not simulated, and failed with ENOSYS");
    return -ENOSYS;
  }
}

}  // namespace sspsim::engine
