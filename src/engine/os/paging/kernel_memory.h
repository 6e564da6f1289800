#pragma once

#include <optional>

#include "engine/base/addresses.h"
#include "persist/line_store.h"
#include "persist/parameters.h"
#include "persist/stats.h"

namespace sspsim::engine {

class Process;
class Thread;

// What system calls do to the page table and to persistent memory, and what that costs the calling
// thread. Whatever takes a thread lets other threads run before it returns.
class Paging {
 public:
  enum class Stores : uint8_t { kCached, kStreaming };

  Paging(Process& process, const Settings& settings, Stats& stats);

  // What is behind a virtual address; empty unless that is persistent memory.
  std::optional<GuestAddr> frameAt(uint64_t address) const;
  // Puts a frame behind a virtual page. Threads may use the old one until shootDown.
  void setFrame(uint64_t page, GuestAddr frame, unsigned protection);
  // Ends any series of changes to the address space. The thread pays for each page that was in use
  // and, if other cores are running, for one interrupt of them all.
  void shootDown(Thread& thread);
  // Kernel code that is not simulated.
  void spend(Thread& thread, Cycle cycles);

  // The kernel's own accesses to persistent memory, through the thread's caches.
  void read(Thread& thread, GuestAddr from, void* to, uint64_t bytes);
  void write(Thread& thread, GuestAddr to, const void* from, uint64_t bytes);
  // Writes back each page's part of the range if any of it is not durable yet.
  void flush(Thread& thread, GuestAddr start, uint64_t bytes);
  void fence(Thread& thread);
  void persist(Thread& thread, GuestAddr to, const void* from, uint64_t bytes) {
    write(thread, to, from, bytes);
    flush(thread, to, bytes);
    fence(thread);
  }

  // Passes over a frame of DRAM or NVRAM, with a micro-op for each line's load and each line's
  // store. `work` is the computing on a line, which overlaps the accesses.
  void readPage(Thread& thread, GuestAddr from, Cycle work);
  // `bytes` is what the work makes of the source, if there is one.
  void copyPage(Thread& thread, std::optional<GuestAddr> from, Cycle work, GuestAddr to,
                const LineStore::PageData& bytes, Stores stores);

 private:
  bool durable(GuestAddr line) const;
  void interruptOthers(Thread& thread);

  Process& process_;
  Stats& stats_;
  const Cycle shootdownLatency_, handlerLatency_, pageLatency_;
};

// Makes system calls that suspend their thread take turns at one of the kernel's tables.
class KernelLock {
 public:
  class Held {
   public:
    Held(KernelLock& lock, Thread& thread);
    Held(const Held&) = delete;
    Held& operator=(const Held&) = delete;
    ~Held() { lock_.held_ = false; }

   private:
    KernelLock& lock_;
  };

  explicit KernelLock(Paging& paging) : paging_(paging) {}

 private:
  Paging& paging_;
  bool held_ = false;
};

}  // namespace sspsim::engine
