#include "engine/machine/machine.h"

namespace sspsim::engine {
namespace {

const Parameter kWriteBuffers{"l3.write_buffers",
                              Kind::kCount,
                              32,
                              {1, 4096},
                              "Writes that may wait for a full write queue before a core whose "
                              "miss evicts a dirty line stalls."};
const Parameter kHeapTables{"tlb.heap_tables",
                            {"nvram", "dram"},
                            "Where a walk finds a heap page's entry: in the persistent table, or "
                            "in a copy that the system keeps in DRAM."};
const Parameter kWriteBackInterval{
    "cpu.write_back_interval",
    Kind::kCycles,
    2,
    {1, 10000},
    "From the start of one line's write-back to the next, for each core and for the controller."};
const Parameter kFlushTime{
    "cpu.flush_time",
    Kind::kTime,
    0,
    {0, 1000 * kUs},
    "The same interval after a core's flush of a dirty heap line, if it is longer. It holds for "
    "the flushes of a hardware design too, but not for non-temporal stores."};

}  // namespace

Machine::Machine(const DesignInfo::Parts& design, const Settings& settings, Stats& stats,
                 LineStore contents)
    : checking_(settings[kCheck] != 0),
      heapTablesInDram_(settings[kHeapTables] != 0),
      readsWrite_(hasDirectory(settings)),
      linkLatency_(settings[kLinkLatency]),
      writeBackInterval_(settings[kWriteBackInterval]),
      flushTime_(std::max(writeBackInterval_, settings.cycles(kFlushTime))),
      writeBuffers_(settings[kWriteBuffers]),
      pageTables_(guestDramBytes(settings)),
      controllerDram_(pageTables_ + kPageTableBytes),
      cxlDramBytes_(cxlDramBytes(settings)),
      memories_(settings, events_, stats),
      dram_(memories_.build(kDram, settings, nullptr)),
      nvram_(memories_.build(kNvram, settings, this)),
      cxlDram_(memories_.buildCxlDram(settings)),
      caches_(settings, stats, *this),
      hardware_(*this, design, settings, stats, std::move(contents)) {
  caches_.reserveL3(hardware_.design().l3BytesReserved());
}

PhysAddr Machine::pageTableEntry(TlbKey key) const {
  if (inHeap(key) && !heapTablesInDram_) return physical(hardware_.layout().entryOf(pageOf(key)));
  const uint64_t first = inHeap(key) ? kPageTableBytes / 2 : 0;
  return PhysAddr{pageTables_ + (first + raw(pageOf(key)) * kWordBytes) % kPageTableBytes};
}

Memory& Machine::memoryOf(const MemoryKind& kind, uint64_t address) const {
  if (&kind != &kDram) return *nvram_;
  return pageTables_ - 1 - address < cxlDramBytes_ ? *cxlDram_ : *dram_;
}

Cycle Machine::read(const MemoryKind& kind, uint64_t address, Cycle time) {
  if (requests_ != nullptr) requests_->add(kind, address, false, time);
  return memoryOf(kind, address).read(address, time);
}

void Machine::write(const MemoryKind& kind, uint64_t address, WriteId id) {
  if (requests_ != nullptr) requests_->add(kind, address, true, now());
  memoryOf(kind, address).write(address, id);
}

bool Machine::writeBuffersFull() const {
  return std::max(dram_->backlog(), nvram_->backlog()) > writeBuffers_ ||
         (cxlDram_ && cxlDram_->backlog() > writeBuffers_);
}

void Machine::audit() const {
  caches_.forEachHeapLine([this](Line line, PhysAddr address) {
    if (address != cachedAs(line)) {
      throw CheckFailed("I1: the other side of line " + guestAddress(line) + " is cached");
    }
  });
  hardware_.design().audit();
}

void Machine::sendToController(CoreId /*from*/, Done arrived) {
  after(caches_.depth(), std::move(arrived));
}

void Machine::broadcast(CoreId from, Done arrived) {
  span(from, "flip", now(), now() + linkLatency_);
  after(linkLatency_, std::move(arrived));
}

LineData Machine::peek(Line line) {
  const PhysAddr address = cachedAs(line);
  const LineData* cached = caches_.newest(address).data;
  return cached != nullptr ? *cached : hardware_.fetch(line, nvAddress(address)).data;
}

// The line is taken when the request has passed the caches, so its bytes are never in between.
void Machine::writeBack(CoreId from, Line line, Copies copies, Done done) {
  Cycle& next = nextWriteBack_[from == kController ? kMaxCores : from];
  const Cycle start = std::max(now(), next);
  const bool slow = flushTime_ != writeBackInterval_ && from != kController && !streaming_ &&
                    caches_.newest(cachedAs(line)).dirty;
  next = start + (slow ? flushTime_ : writeBackInterval_);
  span(from, "flush", start, start + caches_.depth());
  if (spareWriteBacks_.empty()) {
    spareWriteBacks_.push_back(writeBacks_.size());
    writeBacks_.emplace_back();
  }
  const size_t which = spareWriteBacks_.back();
  spareWriteBacks_.pop_back();
  writeBacks_[which] = {line, copies, std::move(done)};
  events_.at(start + caches_.depth(), [this, which] { finishWriteBack(which); });
}

void Machine::stream(CoreId core, Line line, Done durable) {
  streaming_ = true;
  hardware_.flush(core, line, Copies::kInvalidate, std::move(durable));
  streaming_ = false;
}

void Machine::finishWriteBack(size_t which) {
  const WriteBack request = std::move(writeBacks_[which]);
  spareWriteBacks_.push_back(which);
  caches_.writeBack(cachedAs(request.line), request.copies);
  congested_ = false;
  request.done();
}

void Machine::retag(CoreId core, Line line, NvAddr from, NvAddr to) {
  const LineData data = peek(line);
  caches_.writeBack(physical(from), from == to ? Copies::kKeep : oldCopies_);
  if (from == to) return;
  checkUncached(line, to);
  caches_.install(core, physical(to), line, data, now());
  changed(line);
}

void Machine::move(Line line, NvAddr from, NvAddr to) {
  checkUncached(line, to);
  caches_.move(physical(from), physical(to));
}

void Machine::checkUncached(Line line, NvAddr otherSide) const {
  if (checking_ && caches_.newest(physical(otherSide)).data != nullptr) {
    throw CheckFailed("I1: the other side of line " + guestAddress(line) + " is cached");
  }
}

void Machine::discard(Line line, NvAddr at) {
  caches_.discard(physical(at));
  changed(line);
}

void Machine::overwrite(CoreId core, Line line, const LineData& data) {
  caches_.install(core, cachedAs(line), line, data, now());
  changed(line);
}

void Machine::bringIn(CoreId core, Line line, NvAddr at, Done done) {
  events_.at(caches_.bringIn(core, physical(at), line, now()), std::move(done));
}

void Machine::readUncached(CoreId /*from*/, Line line, NvAddr source, Done done) {
  if (caches_.newest(cachedAs(line)).data != nullptr) {
    after(0, std::move(done));
  } else {
    readNvram(source, std::move(done));
  }
}

void Machine::readNvram(NvAddr address, Done done) {
  events_.at(read(kNvram, raw(address), now()), std::move(done));
}

void Machine::readDram(uint64_t offset, Done done) {
  events_.at(read(kDram, controllerDram_ + offset, now() + caches_.depth()), std::move(done));
}

void Machine::span(CoreId core, const char* what, Cycle start, Cycle end) {
  if (timeline_ == nullptr || !timeline_->covers(start)) return;
  timeline_->add(core == kController ? "controller" : "core " + std::to_string(core), what, start,
                 end);
}

void Machine::started(WriteId id, size_t bank, Cycle start, Cycle end) {
  if (timeline_ == nullptr || !timeline_->covers(start)) return;
  timeline_->add("NVRAM bank " + std::to_string(bank),
                 nameOf(hardware_.nvram().causeOf(id)) + " write", start, end);
}

Cycle Machine::fill(PhysAddr address, Line line, Cycle time, LineData& data) {
  if (readsWrite_) congested_ |= writeBuffersFull();
  if (!inNvram(address)) return read(kDram, raw(address), time);
  if (line == kNoLine) return read(kNvram, raw(nvAddress(address)), time);
  const Hardware::Fill fill = hardware_.fetch(line, lineStart(nvAddress(address)));
  data = fill.data;
  return read(kNvram, raw(fill.source), time);
}

void Machine::evicted(PhysAddr address, Line line, const LineData& data) {
  if (line == kNoLine) {
    write(kDram, raw(address), 0);
  } else {
    changed(line);
    hardware_.evicted(line, nvAddress(address), data);
  }
  congested_ |= writeBuffersFull();
}

}  // namespace sspsim::engine
