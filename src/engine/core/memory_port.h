#pragma once

#include <vector>

#include "engine/base/scheduler.h"
#include "engine/core/flush_buffers.h"
#include "engine/machine/heap_view.h"
#include "engine/machine/machine.h"

namespace sspsim::engine {

// One core's way to memory: its TLB, its stores on their way to the cache, its flushes and the
// doorbell. A call may suspend the running thread; the access takes effect only as it returns.
class MemoryPort {
 public:
  MemoryPort(CoreId id, const Settings& settings, Stats& stats, Machine& machine,
             Scheduler& scheduler, HeapView& heap);

  // Each takes when the access starts, and returns when it ends.
  Cycle load(const Access& access, Cycle time);
  // The same, and faster, for one that lies within a line.
  [[gnu::always_inline]] Cycle loadInLine(GuestAddr address, unsigned size, Cycle time) {
    return forward(address, size, time, loadPart(address, size, false, time));
  }
  // `time` becomes when the translation is known.
  [[gnu::always_inline]] TlbEntry& entryFor(GuestAddr address, Cycle& time) {
    TlbEntry* entry = tlb_.access(keyOf(address));
    if (__builtin_expect(entry != nullptr && entry->flipping == 0 && entry->ready <= time, 1)) {
      return *entry;
    }
    const auto [found, known] = awaitEntry(entry, address, time);
    time = known;
    return *found;
  }
  // As store, for one that lies within a line, whose entry has just been found.
  [[gnu::always_inline]] Cycle storeInLine(const TlbEntry& entry, GuestAddr address, unsigned size,
                                           uint64_t value, Cycle known, Cycle retired) {
    if (inHeap(address) && (entry.updated & ~entry.flipping & bitOf(heapLine(address))) == 0) {
      return store({address, {}, size}, value, known, retired);
    }
    drained_ = storePart(entry, address, size, value, retired, StoreKind::kPlain);
    return remember(address, size, known);
  }
  Cycle translate(GuestAddr address, Cycle time) {
    entryFor(address, time);
    return time;
  }
  // Secures the lines for writing too, so that a locked instruction's store need not wait.
  Cycle loadForUpdate(const Access& access, Cycle time);
  // `known` is when younger loads can have the value; `retired`, when it may leave the core.
  Cycle store(const Access& access, uint64_t value, Cycle known, Cycle retired,
              StoreKind kind = StoreKind::kPlain);
  Cycle storeStreaming(const Access& access, uint64_t value, Cycle known, Cycle retired);
  // An ordered one holds later stores behind itself, but waits for no other line's flush.
  Cycle flush(GuestAddr address, FlushKind kind, Copies copies, Cycle retired);
  // Waits for earlier stores, and holds later ones behind them. Flushes and streaming stores go on.
  Cycle drain(Cycle time) { return drained_ = std::max(time, drained_); }
  // The same, and it waits for those too.
  Cycle fence(Cycle time, Fence fence);
  bool hasUnfenced() const { return buffers_.inFlight() != 0 || !streams_.empty(); }
  bool observed() const { return heap_.observed(); }
  Cycle ring(ssp_doorbell bell, uint64_t value, Cycle retired);
  // When the latest store reached the cache.
  Cycle drained() const { return drained_; }
  // Waits while the write-backs that this core's misses caused have nowhere to go.
  Cycle waitForWriteBuffer(Cycle time);

  // From now on its loads mark their lines.
  void watch(LineMarks::Holder& holder);
  // Its stores do too, and the heap's cached bytes stay as they are until publish.
  void speculate(LineMarks::Holder& holder);
  // False, with nothing done, if a written page has left the TLB: a design may be moving it.
  bool publish();
  void endSpeculation();

  // What translation has added to accesses since this was last asked.
  bool hasTranslationTime() const { return translating_ != 0; }
  Cycle takeTranslationTime() { return std::exchange(translating_, 0); }
  // The hardware's Host::wake.
  void wake();
  void forgetPage(GuestAddr page);

 private:
  struct RecentStore {
    uint64_t word = ~uint64_t{0};
    unsigned bytes = 0;  // A mask.
    Cycle known = 0, drained = 0;
  };
  struct Target {
    PhysAddr address;
    Line line;
  };

  static TlbKey keyOf(GuestAddr address) {
    return inHeap(address) ? heapKey(pageOf(heapLine(address)))
                           : volatileKey(raw(address) / kPageBytes);
  }
  static Target targetOf(const TlbEntry& entry, GuestAddr address) {
    if (!inHeap(address)) return {PhysAddr{raw(address)}, kNoLine};
    return {physical(entry.locate(heapLine(address))), heapLine(address)};
  }

  static unsigned bytesInWord(GuestAddr address, unsigned size) {
    return ((1U << size) - 1) << raw(address) % kWordBytes;
  }

  [[gnu::noinline]] std::pair<TlbEntry*, Cycle> awaitEntry(TlbEntry* entry, GuestAddr address,
                                                           Cycle time);
  TlbEntry& resolve(GuestAddr address, Cycle& time);
  [[gnu::always_inline]] Cycle loadPart(GuestAddr address, unsigned size, bool exclusive,
                                        Cycle time) {
    const Target target = targetOf(entryFor(address, time), address);
    const Hierarchy::Hit hit = caches_.access(own_, target.address, target.line, exclusive, time);
    if (__builtin_expect(watchesLoads_, 0)) watchLoad(address, size, target.address, hit.copy.data);
    return hit.ready;
  }
  [[gnu::noinline]] void watchLoad(GuestAddr address, unsigned size, PhysAddr cached,
                                   const LineData& data);
  // When a load that the cache would answer at `ready` ends, given the stores before it.
  [[gnu::always_inline]] Cycle forward(GuestAddr address, unsigned size, Cycle time, Cycle ready) {
    const uint64_t word = raw(address) / kWordBytes;
    const RecentStore& store = recent_[word % recent_.size()];
    if (__builtin_expect((store.word == word ? store.drained : 0) <= time, 1)) return ready;
    return forwardFrom(store, bytesInWord(address, size), time, ready);
  }
  Cycle forwardFrom(const RecentStore& store, unsigned bytes, Cycle time, Cycle ready);
  Cycle remember(GuestAddr address, unsigned size, Cycle known) {
    const uint64_t word = raw(address) / kWordBytes;
    recent_[word % recent_.size()] = {word, bytesInWord(address, size), known, drained_};
    return drained_;
  }
  Cycle loadLines(const Access& access, bool exclusive, Cycle time);
  // Waits until the hardware lets the store go ahead, in both lines at once.
  Cycle acquireLines(const Access& access, Cycle time);
  void admitPart(GuestAddr address, Cycle& time, bool& inOrder);
  [[gnu::always_inline]] Cycle storePart(const TlbEntry& entry, GuestAddr address, unsigned size,
                                         uint64_t value, Cycle time, StoreKind kind) {
    const Target target = targetOf(entry, address);
    const Hierarchy::Hit hit = caches_.access(own_, target.address, target.line, true, time);
    if (__builtin_expect(speculating_, 0)) trackSpeculativeStore(address, target.address);
    if (!inHeap(address)) {
      hit.copy.dirty = true;
    } else if (!speculating_) {
      hit.copy.dirty = true;
      uint8_t* const bytes = bytesOf(hit.copy.data) + raw(address) % kLineBytes;
      if (size == kWordBytes) {
        std::memcpy(bytes, &value, kWordBytes);
      } else {
        std::memcpy(bytes, &value, size);
      }
      heap_.willStore(id_, address, size, value, kind);
    }
    return hit.copy.written = std::max(hit.ready - caches_.l1Latency(), drained_) + 1;
  }
  void trackSpeculativeStore(GuestAddr address, PhysAddr cached);
  void claimFirstPart(const Access& access, bool exclusive, Cycle time);

  void awaitFlushBuffer();
  void catchUp(Cycle time);
  Cycle sleep(Cycle time);

  const CoreId id_;
  Stats& stats_;
  Machine& machine_;
  Hardware& hardware_;
  Hierarchy& caches_;
  Hierarchy::Core& own_;
  Tlb& tlb_;
  Scheduler& scheduler_;
  HeapView& heap_;
  const bool checking_;
  const Cycle walkLatency_, streamingLatency_;
  const size_t combiningBuffers_;

  Pool walkers_;
  Cycle translating_ = 0;
  std::array<RecentStore, 128> recent_{};
  Cycle drained_ = 0;  // When the latest store reached the cache. They do so in order.
  FlushBuffers buffers_;
  bool awaitsBuffer_ = false;
  Cycle flushed_ = 0, orderedFlushed_ = 0;  // The latter is kNever while one is in flight.
  std::vector<GuestAddr> streams_;          // Lines in the write-combining buffers, oldest first.

  bool marking_ = false, speculating_ = false;
  bool watchesLoads_ = checking_;                          // Or marks them.
  std::vector<std::pair<GuestAddr, PhysAddr>> heldLines_;  // Of the heap, written speculatively.

  Task* sleeper_ = nullptr;
  uint64_t suspensions_ = 0;  // Anything may have changed across one.
};

}  // namespace sspsim::engine
