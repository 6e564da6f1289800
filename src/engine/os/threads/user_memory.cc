// The kernel's copies from and to a thread's memory.
#include <algorithm>

#include "engine/os/threads/process.h"

namespace sspsim::engine {

// They take no time and pass no cache, but a transaction or a parked thread must still hear of
// them.
void Thread::claim(GuestAddr address, uint64_t size, bool writes) {
  LineMarks& marks = process_.machine.caches().marks();
  const uint64_t end = raw(address) + size;
  for (uint64_t at = raw(address) / kLineBytes * kLineBytes; marks.any() && at < end;
       at += kLineBytes) {
    const GuestAddr line{at};
    marks.request(core->id(),
                  inHeap(line) ? process_.machine.cachedAs(heapLine(line)) : PhysAddr{at}, writes,
                  task.time);
  }
}

Translation Thread::reach(uint64_t address, unsigned needed) {
  Objects& objects = process_.kernel.objects;
  while (true) {
    if (const auto found = process_.program.space.translate(address, needed)) return *found;
    if (!objects.holds(address) || objects.fault(*this, address, needed))
      throw SyscallError{EFAULT};
  }
}

void Thread::copyIn(void* to, uint64_t address, uint64_t size) {
  for (uint64_t done = 0; done < size;) {
    const uint64_t part = std::min(size - done, kPageBytes - (address + done) % kPageBytes);
    const GuestAddr at = reach(address + done, PROT_READ).address;
    claim(at, part, false);
    std::memcpy(static_cast<uint8_t*>(to) + done, process_.program.space.bytes(at), part);
    done += part;
  }
}

// What the kernel writes to the heap goes through the hardware like any other store.
void Thread::copyOut(uint64_t address, const void* from, uint64_t size) {
  for (uint64_t done = 0; done < size;) {
    const GuestAddr at = reach(address + done, PROT_WRITE).address;
    if (inDoorbell(at)) throw SyscallError{EFAULT};
    const uint64_t unit = inHeap(at) ? kWordBytes : kPageBytes;
    const auto part = static_cast<unsigned>(std::min(size - done, unit - (address + done) % unit));
    const uint8_t* bytes = static_cast<const uint8_t*>(from) + done;
    if (inHeap(at)) {
      const Access access{at, {}, part};
      uint64_t value = 0;
      std::memcpy(&value, bytes, part);
      store(Block::kNoUop, access, value);
    } else {
      claim(at, part, true);
    }
    std::memcpy(process_.program.space.bytes(at), bytes, part);
    // A psync may have taken the page for clean while the store waited.
    if (process_.kernel.objects.holds(address + done)) reach(address + done, PROT_WRITE);
    done += part;
  }
}

}  // namespace sspsim::engine
