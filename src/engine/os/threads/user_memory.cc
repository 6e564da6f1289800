#include "engine/os/threads/user_memory.h"

#include <algorithm>
#include <climits>

#include "engine/isa/syscall_abi.h"
#include "engine/os/threads/thread.h"

namespace sspsim::engine {

// A copy takes no time and passes no cache, but it still conflicts with a hardware transaction, and
// wakes a parked thread.
void UserMemory::snoop(GuestAddr address, uint64_t size, bool writes) {
  LineMarks& marks = machine_.caches().marks();
  const uint64_t end = raw(address) + size;
  for (uint64_t at = raw(address) / kLineBytes * kLineBytes; marks.any() && at < end;
       at += kLineBytes) {
    marks.request(thread_.core().id(), machine_.cachedAs(GuestAddr{at}), writes, thread_.now());
  }
}

GuestAddr UserMemory::faultIn(uint64_t address, unsigned needed) {
  while (true) {
    if (const auto found = space_.translateNow(address, needed)) return found->address;
    Pager* pager = space_.pagerAt(address);
    if (pager == nullptr || pager->fault(thread_, address, needed)) throw SyscallError{EFAULT};
  }
}

void UserMemory::copyIn(void* to, uint64_t address, uint64_t size) {
  for (uint64_t done = 0; done < size;) {
    const uint64_t part = std::min(size - done, kPageBytes - (address + done) % kPageBytes);
    const GuestAddr at = faultIn(address + done, PROT_READ);
    snoop(at, part, false);
    std::memcpy(static_cast<uint8_t*>(to) + done, space_.toRead(at, part), part);
    done += part;
  }
}

// What the kernel writes to the heap goes through the hardware like any other store.
void UserMemory::copyOut(uint64_t address, const void* from, uint64_t size) {
  for (uint64_t done = 0; done < size;) {
    const GuestAddr at = faultIn(address + done, PROT_WRITE);
    if (inDoorbell(at)) throw SyscallError{EFAULT};
    const uint64_t unit = inHeap(at) ? kWordBytes : kPageBytes;
    const auto part = static_cast<unsigned>(std::min(size - done, unit - (address + done) % unit));
    const uint8_t* bytes = static_cast<const uint8_t*>(from) + done;
    if (inHeap(at)) {
      uint64_t value = 0;
      std::memcpy(&value, bytes, part);
      thread_.user().storeFromKernel({at, {}, part}, value);
    } else {
      snoop(at, part, true);
    }
    std::memcpy(space_.bytes(at), bytes, part);
    space_.wrote(at, part);
    // A pager may have taken the page for clean while the store waited.
    if (space_.pagerAt(address + done) != nullptr) faultIn(address + done, PROT_WRITE);
    done += part;
  }
}

std::string UserMemory::readString(uint64_t address, size_t most) {
  std::string text;
  while (const char letter = read<char>(address + text.size())) {
    text += letter;
    if (text.size() == most) break;
    if (text.size() == PATH_MAX) throw SyscallError{ENAMETOOLONG};
  }
  return text;
}

}  // namespace sspsim::engine
