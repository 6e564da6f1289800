#pragma once

#include <string>
#include <utility>

#include "engine/machine/machine.h"
#include "engine/os/memory/address_space.h"

namespace sspsim::engine {

// The kernel's copies from and to one thread's virtual addresses. They throw SyscallError for a bad
// address, and may suspend the thread.
class UserMemory {
 public:
  UserMemory(Thread& thread, AddressSpace& space, Machine& machine)
      : thread_(thread), space_(space), machine_(machine) {}

  KernelTap* tap() const { return space_.tap(); }
  void copyIn(void* to, uint64_t address, uint64_t size);
  void copyOut(uint64_t address, const void* from, uint64_t size);

  template <typename Value>
  Value read(uint64_t address) {
    Value value{};
    copyIn(&value, address, sizeof value);
    return value;
  }
  template <typename Value>
  void write(uint64_t address, const Value& value) {
    copyOut(address, &value, sizeof value);
  }
  // For a result that the caller need not ask for.
  template <typename Value>
  void writeUnlessNull(uint64_t address, const Value& value) {
    if (address != 0) write(address, value);
  }
  // A C string, no longer than a path, or its first `most` bytes.
  std::string readString(uint64_t address, size_t most = std::string::npos);
  // The pages that these have been the first to use, since this was last asked.
  uint64_t takeFirstUses() { return std::exchange(firstUses_, 0); }

 private:
  GuestAddr faultIn(uint64_t address, unsigned needed);
  void snoop(GuestAddr address, uint64_t size, bool writes);

  Thread& thread_;
  AddressSpace& space_;
  Machine& machine_;
  uint64_t firstUses_ = 0;
};

}  // namespace sspsim::engine
