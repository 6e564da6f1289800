#pragma once

#include <optional>

#include "engine/os/threads/thread.h"
#include "persist/line_store.h"

namespace sspsim::engine {

// The kernel's own accesses to frames, through a thread's caches and at its expense. Other threads
// may run before any of them returns.
class KernelMemory {
 public:
  enum class Stores : uint8_t { kCached, kStreaming };

  KernelMemory(const GuestClock& clock, AddressSpace& space, Machine& machine, HeapView& heap)
      : clock_(clock), space_(space), machine_(machine), heap_(heap) {}

  // These are for persistent memory.
  void read(Thread& thread, GuestAddr from, void* to, uint64_t bytes);
  void write(Thread& thread, GuestAddr to, const void* from, uint64_t bytes);
  // Writes only the lines that are not zero already.
  void zero(Thread& thread, GuestAddr start, uint64_t bytes);
  // Writes back each page's part of the range if any of it is not durable yet. Thread::fence waits
  // for that.
  void flush(Thread& thread, GuestAddr start, uint64_t bytes);
  void persist(Thread& thread, GuestAddr to, const void* from, uint64_t bytes) {
    write(thread, to, from, bytes);
    flush(thread, to, bytes);
    thread.fence();
  }

  // Passes over a frame of DRAM or NVRAM, with a micro-op for each line's load and each line's
  // store. `work` is the computing on a line, which overlaps the accesses.
  void readPage(Thread& thread, GuestAddr from, Cycle work);
  // `bytes` is what the work makes of the source, if there is one.
  void copyPage(Thread& thread, std::optional<GuestAddr> from, Cycle work, GuestAddr to,
                const LineStore::PageData& bytes, Stores stores);

 private:
  bool durable(GuestAddr line) const;

  const GuestClock& clock_;
  AddressSpace& space_;
  Machine& machine_;
  HeapView& heap_;
};

}  // namespace sspsim::engine
