#pragma once

#include <memory>

#include "engine/base/event_queue.h"
#include "engine/base/page_set.h"
#include "engine/base/timeline.h"
#include "engine/cache/hierarchy.h"
#include "engine/memory/memory_system.h"
#include "engine/memory/request_trace.h"
#include "persist/hardware.h"

namespace sspsim::engine {

// Is told what happens to heap lines in the caches, which eADR makes part of the persistent state.
class CacheObserver {
 public:
  virtual ~CacheObserver() = default;
  virtual void changed(Line line) = 0;
};

// Everything below the cores, and the engine's side of the host interface.
class Machine : public Host, private Backing, private WriteListener {
 public:
  Machine(const DesignInfo::Parts& design, const Settings& settings, Stats& stats,
          LineStore contents);

  EventQueue& events() { return events_; }
  Hierarchy& caches() { return caches_; }
  Hardware& hardware() { return hardware_; }
  Cycle linkLatency() const { return linkLatency_; }
  void onWake(std::function<void(CoreId)> wake) { wake_ = std::move(wake); }
  void observe(CacheObserver* observer) { observer_ = observer; }
  void record(Timeline* timeline) { timeline_ = timeline; }
  Timeline* timeline() const { return timeline_; }
  void record(RequestTrace* requests) { requests_ = requests; }
  RequestTrace* requests() const { return requests_; }

  PhysAddr cachedAs(Line line) const { return physical(hardware_.design().locate(line)); }
  PhysAddr cachedAs(GuestAddr address) const {
    return inHeap(address) ? cachedAs(heapLine(address)) : PhysAddr{raw(address)};
  }
  // Where the walker finds a page's last-level entry.
  PhysAddr pageTableEntry(TlbKey key) const;
  // The heap pages that the system maps singly, which no superpage can then serve.
  void setSmallPages(const PageSet& pages) { smallPages_ = &pages; }
  // Hardware::flush of a line that was streamed, which the caches need not give up first.
  void stream(CoreId core, Line line, Done durable);
  // Gives a CXL device that encrypts a key for this range.
  void keyRange(NvAddr start, uint64_t bytes) { memories_.keyed[raw(start)] = raw(start) + bytes; }
  // Whether a miss has pushed a dirty line towards a full queue since this was last asked.
  bool takeCongestion() { return congested_ && std::exchange(congested_, false); }
  bool writeBuffersFull() const;
  // Checking mode: I1, and the design's own invariants.
  void audit() const;
  // A planted fault: a retag leaves the old address in the outer caches.
  void keepOldCopies() { oldCopies_ = Copies::kKeep; }

  Cycle now() const override { return events_.now(); }
  void after(Cycle delay, Done done) override { events_.at(now() + delay, std::move(done)); }
  void wake(CoreId core) override { wake_(core); }
  void sendToController(CoreId from, Done arrived) override;
  void broadcast(CoreId from, Done arrived) override;
  LineData peek(Line line) override;
  void writeBack(CoreId from, Line line, Copies copies, Done done) override;
  void retag(CoreId core, Line line, NvAddr from, NvAddr to) override;
  void move(Line line, NvAddr from, NvAddr to) override;
  void discard(Line line, NvAddr at) override;
  void overwrite(CoreId core, Line line, const LineData& data) override;
  void bringIn(CoreId core, Line line, NvAddr at, Done done) override;
  void readUncached(CoreId from, Line line, NvAddr source, Done done) override;
  void readNvram(NvAddr address, Done done) override;
  void writeNvram(NvAddr address, WriteId id) override { write(kNvram, raw(address), id); }
  void readDram(uint64_t offset, Done done) override;
  void writeDram(uint64_t offset) override { write(kDram, controllerDram_ + offset, 0); }
  bool allowsSuperpage(Page page) const override {
    return smallPages_ == nullptr || !smallPages_->contains(raw(page));
  }
  void annotate(CoreId core, const char* what, Cycle since) override {
    span(core, what, since, now());
  }

 private:
  struct WriteBack {
    Line line;
    Copies copies;
    Done done;
  };

  void finishWriteBack(size_t which);
  void checkUncached(Line line, NvAddr otherSide) const;
  Memory& memoryOf(const MemoryKind& kind, uint64_t address) const;
  Cycle read(const MemoryKind& kind, uint64_t address, Cycle time);
  void write(const MemoryKind& kind, uint64_t address, WriteId id);
  void span(CoreId core, const char* what, Cycle start, Cycle end);
  void started(WriteId id, size_t bank, Cycle start, Cycle end) override;
  Cycle fill(PhysAddr address, Line line, Cycle time, LineData& data) override;
  void evicted(PhysAddr address, Line line, const LineData& data) override;
  PhysAddr addressFor(Line line) const override { return cachedAs(line); }
  void accepted(WriteId id) override { hardware_.nvram().accepted(id); }
  void completed(WriteId id) override { hardware_.nvram().completed(id); }
  void changed(Line line) {
    if (observer_ != nullptr) observer_->changed(line);
  }

  const bool checking_, heapTablesInDram_, readsWrite_;
  const Cycle linkLatency_, writeBackInterval_, flushTime_;
  const uint64_t writeBuffers_, pageTables_, controllerDram_, cxlDramBytes_;
  EventQueue events_;
  MemorySystem memories_;
  const std::unique_ptr<Memory> dram_, nvram_, cxlDram_;
  Hierarchy caches_;
  Hardware hardware_;

  std::function<void(CoreId)> wake_;
  CacheObserver* observer_ = nullptr;
  Timeline* timeline_ = nullptr;
  RequestTrace* requests_ = nullptr;
  std::array<Cycle, kMaxCores + 1> nextWriteBack_{};
  // Those on their way. A callback that held one would be too large to keep without allocating.
  std::vector<WriteBack> writeBacks_;
  std::vector<size_t> spareWriteBacks_;
  const PageSet* smallPages_ = nullptr;
  bool congested_ = false, streaming_ = false;
  Copies oldCopies_ = Copies::kInvalidate;
};

// The top of DRAM holds the page tables of volatile pages, and the controller's region.
constexpr uint64_t kPageTableBytes = 32 * kMiB;
// What is left for the guest's frames.
inline uint64_t guestDramBytes(const Settings& settings) {
  return settings[kDramSize] / kPageBytes * kPageBytes - kPageTableBytes - kControllerDramBytes;
}

}  // namespace sspsim::engine
