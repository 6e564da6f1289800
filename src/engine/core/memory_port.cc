#include "engine/core/memory_port.h"

#include <algorithm>

namespace sspsim::engine {
namespace {

const Parameter kWalkLatency{"tlb.walk_latency",
                             Kind::kCycles,
                             10,
                             {0, 100000},
                             "A page walk's upper levels, which hit the walker's own caches. The "
                             "last level is then read through L2."};
const Parameter kWalkers{
    "tlb.walkers", Kind::kCount, 2, {1, 64}, "Page walks in progress at once."};
const Parameter kStreamingLatency{
    "cpu.streaming_latency",
    Kind::kTime,
    0,
    {0, 1000 * kUs},
    "What a fence waits for a non-temporal store's line, beyond a flush's time."};
const Parameter kCombiningBuffers{"cpu.combining_buffers",
                                  Kind::kCount,
                                  4,
                                  {1, 64},
                                  "Lines that a core gathers non-temporal stores in at once."};
const Stat kForwarded{"cpu.forwarded_loads", "loads", "Loads served from the store queue."};
const Stat kFlushes{"cpu.flushes", "lines", "clwb, clflushopt and clflush, and streamed lines."};

}  // namespace

MemoryPort::MemoryPort(CoreId id, const Settings& settings, Stats& stats, Machine& machine,
                       Scheduler& scheduler, HeapView& heap)
    : id_(id),
      stats_(stats),
      machine_(machine),
      hardware_(machine.hardware()),
      caches_(machine.caches()),
      own_(caches_.cachesOf(id)),
      tlb_(hardware_.tlb(id)),
      scheduler_(scheduler),
      heap_(heap),
      checking_(settings[kCheck] != 0),
      walkLatency_(settings[kWalkLatency]),
      streamingLatency_(settings.cycles(kStreamingLatency)),
      combiningBuffers_(settings[kCombiningBuffers]),
      walkers_(settings[kWalkers]),
      buffers_(settings) {}

void MemoryPort::catchUp(Cycle time) {
  ++suspensions_;
  scheduler_.advanceTo(time);
}

Cycle MemoryPort::sleep(Cycle time) {
  ++suspensions_;
  sleeper_ = &scheduler_.current();
  return std::max(time, scheduler_.block());
}

void MemoryPort::wake() {
  if (sleeper_ == nullptr) return;
  scheduler_.wake(*std::exchange(sleeper_, nullptr), machine_.now() + machine_.linkLatency());
}

TlbEntry& MemoryPort::resolve(GuestAddr address, Cycle& time) {
  const TlbKey key = keyOf(address);
  while (true) {
    if (TlbEntry* entry = tlb_.access(key)) {
      if (!inHeap(address) || (entry->flipping & bitOf(heapLine(address))) == 0) return *entry;
      time = sleep(time);
      continue;
    }
    if (const Walk walk = hardware_.walkFor(id_, key); walk != Walk::kNone) {
      // The page that leaves, or the one that enters, sets the controller to work at this time.
      catchUp(time);
      Cycle& walker = walkers_.take();
      time = caches_.walk(id_, machine_.pageTableEntry(entryKey(key, walk)),
                          std::max(time, walker) + walkLatency_);
      walker = time;
    }
    const Gate gate = hardware_.fillTlb(id_, key);
    if (gate.open) {
      tlb_.find(key)->ready = time += gate.delay;
    } else {
      // The walk is made again, as the page may have moved.
      time = sleep(time);
    }
  }
}

std::pair<TlbEntry*, Cycle> MemoryPort::awaitEntry(TlbEntry* entry, GuestAddr address, Cycle time) {
  const Cycle asked = time;
  if (entry == nullptr || entry->flipping != 0) entry = &resolve(address, time);
  time = std::max(time, entry->ready);
  translating_ += time - asked;
  return {entry, time};
}

void MemoryPort::watchLoad(GuestAddr address, unsigned size, PhysAddr cached,
                           const LineData& data) {
  if (marking_) caches_.marks().mark(id_, cached, false);
  if (checking_ && inHeap(address) && !speculating_) heap_.checkLoad(address, size, data);
}

[[gnu::always_inline]] inline Cycle MemoryPort::loadLines(const Access& access, bool exclusive,
                                                          Cycle time) {
  const unsigned first = access.firstBytes();
  const Cycle ready = loadPart(access.address, first, exclusive, time);
  if (!access.split()) return ready;
  const Cycle rest = loadPart(access.rest, access.size - first, exclusive, time + 1);
  claimFirstPart(access, exclusive, time);
  return std::max(ready, rest);
}

// A transaction may have taken the first line while the access waited for the second.
void MemoryPort::claimFirstPart(const Access& access, bool exclusive, Cycle time) {
  if (!caches_.marks().any()) return;
  caches_.marks().request(id_, machine_.cachedAs(access.address), exclusive, time);
}

Cycle MemoryPort::loadForUpdate(const Access& access, Cycle time) {
  return loadLines(access, true, acquireLines(access, time));
}

Cycle MemoryPort::load(const Access& access, Cycle time) {
  return forward(access.address, access.size, time, loadLines(access, false, time));
}

Cycle MemoryPort::forwardFrom(const RecentStore& store, unsigned bytes, Cycle time, Cycle ready) {
  if ((store.bytes & bytes) == 0) return ready;
  if ((bytes & ~store.bytes) != 0) return std::max(ready, store.drained + caches_.l1Latency());
  ++stats_[kForwarded];
  return std::max(time, store.known) + caches_.l1Latency();
}

// `inOrder` is set once the hardware's clock has reached the store's.
void MemoryPort::admitPart(GuestAddr address, Cycle& time, bool& inOrder) {
  TlbEntry& entry = entryFor(address, time);
  const Target target = targetOf(entry, address);
  if (!inHeap(address) || (entry.updated & bitOf(target.line)) != 0) return;
  if (!inOrder && hardware_.inHardwareSection(id_)) {
    const Cycle held = caches_.access(id_, target.address, target.line, true, time).ready;
    catchUp(time = std::max({time, held - caches_.l1Latency(), drained_}));
    inOrder = true;
    return;
  }
  const Gate gate = hardware_.store(id_, entry, target.line);
  time = gate.open ? time + gate.delay : sleep(time);
}

Cycle MemoryPort::acquireLines(const Access& access, Cycle time) {
  bool inOrder = false, restInOrder = false;
  for (uint64_t before = suspensions_ - 1; before != suspensions_;) {
    before = suspensions_;
    admitPart(access.address, time, inOrder);
    if (access.split() && before == suspensions_) admitPart(access.rest, time, restInOrder);
  }
  return time;
}

// The line is asked for at retirement, so the misses of stores overlap although they land in order.
Cycle MemoryPort::store(const Access& access, uint64_t value, Cycle known, Cycle retired,
                        StoreKind kind) {
  const Cycle time = inHeap(access.address) ? acquireLines(access, retired) : retired;
  const unsigned first = access.firstBytes();
  const auto part = [&](GuestAddr address, unsigned size, uint64_t bytes) {
    Cycle start = time;
    const TlbEntry& entry = entryFor(address, start);
    drained_ = storePart(entry, address, size, bytes, start, kind);
  };
  part(access.address, first, value);
  if (access.split()) {
    part(access.rest, access.size - first, value >> 8 * first);
    claimFirstPart(access, true, time);
  }
  return remember(access.address, access.size, known);
}

// The bytes pass through the cache, which is given the line without a fill's delay or traffic, and
// which loses it when the write-combining buffer does.
Cycle MemoryPort::storeStreaming(const Access& access, uint64_t value, Cycle known, Cycle retired) {
  for (const GuestAddr part : {access.address, access.split() ? access.rest : access.address}) {
    const GuestAddr line{raw(part) / kLineBytes * kLineBytes};
    if (std::find(streams_.begin(), streams_.end(), line) != streams_.end()) continue;
    if (streams_.size() == combiningBuffers_) {
      retired = flush(streams_.front(), FlushKind::kCombining, Copies::kInvalidate, retired);
      streams_.erase(streams_.begin());
    }
    streams_.push_back(line);
  }
  const Target target = targetOf(entryFor(access.address, retired), access.address);
  if (caches_.newest(target.address).data == nullptr) {
    const LineData data = inHeap(access.address) ? machine_.peek(target.line) : LineData{};
    caches_.install(id_, target.address, target.line, data, retired).dirty = false;
  }
  return store(access, value, known, retired, StoreKind::kStreaming);
}

void MemoryPort::awaitFlushBuffer() {
  for (Cycle free = 0; (free = buffers_.freeFrom(drained_)) != drained_;) {
    awaitsBuffer_ = free == kNever;
    drained_ = awaitsBuffer_ ? sleep(drained_) : free;
  }
  awaitsBuffer_ = false;
}

Cycle MemoryPort::flush(GuestAddr address, FlushKind kind, Copies copies, Cycle retired) {
  const bool ordered = kind == FlushKind::kOrdered;
  drained_ = std::max(retired, drained_) + 1;
  const bool streamed = kind == FlushKind::kCombining;
  ++stats_[kFlushes];
  awaitFlushBuffer();
  if (!inHeap(address)) {
    caches_.writeBack(PhysAddr{raw(address)}, copies);
    const Cycle end = drained_ + caches_.depth() + machine_.linkLatency();
    flushed_ = std::max(flushed_, end);
    buffers_.take();
    buffers_.durable(end, streamed);
    return ordered ? drain(end) : drained_;
  }
  catchUp(drained_);
  // The page must be in the TLB, and so not in the middle of a consolidation.
  entryFor(address, drained_);
  buffers_.take();
  if (ordered) orderedFlushed_ = kNever;
  heap_.flushing(id_, heapLine(address), kind);
  Done durable = [this, ordered, streamed] {
    const Cycle end = machine_.now() + machine_.linkLatency();
    flushed_ = std::max(flushed_, end);
    if (ordered) orderedFlushed_ = end;
    buffers_.durable(end, streamed);
    if (buffers_.inFlight() == 0 || ordered || awaitsBuffer_) wake();
  };
  if (streamed) {
    machine_.stream(id_, heapLine(address), std::move(durable));
  } else {
    hardware_.flush(id_, heapLine(address), copies, std::move(durable));
  }
  if (machine_.writeBuffersFull()) waitForWriteBuffer(drained_);
  if (!ordered) return drained_;
  while (orderedFlushed_ == kNever) sleep(drained_);
  heap_.flushed(id_, heapLine(address));
  return drain(orderedFlushed_);
}

Cycle MemoryPort::fence(Cycle time, Fence fence) {
  for (const GuestAddr line : streams_) {
    flush(line, FlushKind::kCombining, Copies::kInvalidate, time);
  }
  const Cycle streaming = streams_.empty() ? 0 : streamingLatency_;
  streams_.clear();
  while (buffers_.inFlight() != 0) sleep(time);
  buffers_.fence();
  flushed_ += streaming;
  heap_.fenced(id_, fence);
  return drain(std::max(time, flushed_));
}

Cycle MemoryPort::ring(ssp_doorbell bell, uint64_t value, Cycle retired) {
  Cycle time = std::max(retired, drained_);
  catchUp(time);
  heap_.ringing(id_, bell, value, hardware_.overflowed(id_));
  Gate gate = hardware_.ring(id_, bell, value);
  for (; !gate.open; gate = hardware_.ring(id_, bell, value)) time = sleep(time);
  heap_.rung(id_, bell);
  return drained_ = time + gate.delay + 1;
}

Cycle MemoryPort::waitForWriteBuffer(Cycle time) {
  while (machine_.writeBuffersFull()) {
    catchUp(time = std::max(time, machine_.events().nextTime()));
  }
  return drained_ = std::max(drained_, time);
}

void MemoryPort::watch(LineMarks::Holder& holder) {
  caches_.marks().hold(id_, holder);
  watchesLoads_ = marking_ = true;
}

void MemoryPort::speculate(LineMarks::Holder& holder) {
  watch(holder);
  speculating_ = true;
}

void MemoryPort::trackSpeculativeStore(GuestAddr address, PhysAddr cached) {
  caches_.marks().mark(id_, cached, true);
  const std::pair line(GuestAddr{raw(address) / kLineBytes * kLineBytes}, cached);
  if (inHeap(address) && (heldLines_.empty() || heldLines_.back() != line)) {
    heldLines_.push_back(line);
  }
}

bool MemoryPort::publish() {
  for (const auto& [address, cached] : heldLines_) {
    const TlbEntry* entry = tlb_.find(keyOf(address));
    if (entry == nullptr || targetOf(*entry, address).address != cached) return false;
  }
  // An observer may cut the power, which must find all of the stores in the cache or none.
  std::vector<std::pair<GuestAddr, uint64_t>> changed;
  for (const auto& [address, cached] : heldLines_) {
    Hierarchy::Private& copy = caches_.access(id_, cached, heapLine(address), true, drained_).copy;
    const LineData& fresh = heap_.line(heapLine(address));
    for (uint64_t word = 0; word < fresh.size(); ++word) {
      if (copy.data[word] != fresh[word])
        changed.emplace_back(address + word * kWordBytes, fresh[word]);
    }
    copy.data = fresh;
    copy.dirty = true;
  }
  for (const auto& [address, value] : changed) {
    heap_.willStore(id_, address, kWordBytes, value, StoreKind::kTransactional);
  }
  return true;
}

void MemoryPort::endSpeculation() {
  caches_.marks().clear(id_);
  heldLines_.clear();
  marking_ = speculating_ = false;
  watchesLoads_ = checking_;
}

void MemoryPort::forgetPage(GuestAddr page) {
  if (TlbEntry* entry = tlb_.find(keyOf(page))) hardware_.dropTlbEntry(id_, *entry);
}

}  // namespace sspsim::engine
