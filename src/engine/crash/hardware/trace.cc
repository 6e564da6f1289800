#include "engine/crash/hardware/trace.h"

#include "persist/power_cut.h"

namespace sspsim::engine {
namespace {

// About 2.5 GiB of trace.
constexpr size_t kMostEvents = 64000000;

}  // namespace

std::string Trace::nameOfPoint(const Event& point) {
  switch (point.kind) {
    case Kind::kWritePoint:
      return nameOf(point.cause);
    case Kind::kSectionPoint:
      return "acknowledgement";
    case Kind::kStorePoint:
      return "store";
    default:
      return "exit";
  }
}

Recorder::Recorder(Machine& machine, HeapView& heap, Trace& trace, uint64_t mostPoints)
    : machine_(machine),
      trace_(trace),
      mostPoints_(mostPoints),
      cachesDrain_(machine.hardware().nvram().cachesAreDurable()) {
  machine.hardware().nvram().observe(this);
  machine.observe(this);
  heap.observe(this);
}

void Recorder::start(LineStore heap) {
  trace_ = {machine_.hardware().nvram().array().copy(), std::move(heap), {}, {}, {}};
  watched_.clear();
}

void Recorder::add(Trace::Kind kind, CoreId core, uint64_t subject, uint64_t value, Cause cause) {
  if (trace_.events.size() == kMostEvents) {
    throw BadInput("the run is too long for crash search, which records at most " +
                   std::to_string(kMostEvents) +
                   " stores and write steps: shorten it, as with --tx");
  }
  trace_.events.push_back({kind, cause, static_cast<uint8_t>(core), subject, value});
}

void Recorder::issued(WriteId id, NvAddr address, const LineData& data, Cause cause) {
  writes_[id] = {trace_.lines.size(), cause, 2};
  add(Trace::Kind::kIssued, 0, trace_.lines.size(), 0, cause);
  trace_.lines.push_back({address, data});
}

// A write is accepted and becomes durable, in an order that depends on the domain.
Recorder::Write Recorder::step(WriteId id) {
  Write& write = writes_[id];
  --write.stepsLeft;
  const Write copy = write;
  if (copy.stepsLeft == 0) writes_.erase(id);
  return copy;
}

void Recorder::durable(WriteId id) { add(Trace::Kind::kDurable, 0, step(id).index); }

void Recorder::accepted(WriteId id) {
  const Write write = step(id);
  point(Trace::Kind::kWritePoint, write.cause, write.index);
}

// Under eADR a store is itself a write to the persistent state, so a section also gets a point in
// its middle.
void Recorder::stored(CoreId core, uint64_t word, uint64_t value, StoreKind /*kind*/) {
  add(Trace::Kind::kStored, core, word, value);
  changed(lineAt(word));
  if (cachesDrain_ && machine_.hardware().inHardwareSection(core) && ++sectionStores_[core] == 2) {
    point(Trace::Kind::kStorePoint, {}, 0);
  }
}

void Recorder::ringing(CoreId core, ssp_doorbell bell, uint64_t value) {
  sectionStores_[core] = 0;
  add(Trace::Kind::kRinging, core, bell, value);
}

void Recorder::rung(CoreId core, ssp_doorbell bell) {
  add(Trace::Kind::kRung, core, bell);
  if (bell == SSP_BELL_END || bell == SSP_BELL_FALLBACK_END) {
    point(Trace::Kind::kSectionPoint, {}, 0);
  }
}

void Recorder::changed(Line line) {
  if (cachesDrain_) watched_[line] = true;
}

void Recorder::point(Trace::Kind kind, Cause cause, uint64_t subject) {
  if (!watched_.empty()) noteCaches();
  add(kind, 0, subject, machine_.now(), cause);
  trace_.pointEvents.push_back(trace_.events.size() - 1);
  if (trace_.points() == mostPoints_) throw PowerLost();
}

void Recorder::noteCaches() {
  std::vector<Line> lines;
  watched_.forEach([&](Line line, bool /*unused*/) { lines.push_back(line); });
  watched_.clear();
  // An address may pass from one line to another, so all leave before any enters.
  for (const Line line : lines) {
    if (const NvAddr* address = draining_.find(line)) add(Trace::Kind::kUncached, 0, raw(*address));
    draining_.erase(line);
  }
  for (const Line line : lines) {
    const PhysAddr address = machine_.cachedAs(line);
    const Hierarchy::Newest newest = machine_.caches().newest(address);
    if (!newest.dirty) continue;
    if (!machine_.hardware().drainsInPlace(line)) {
      watched_[line] = true;
      continue;
    }
    draining_[line] = nvAddress(address);
    add(Trace::Kind::kCached, 0, trace_.lines.size());
    trace_.lines.push_back({nvAddress(address), *newest.data});
  }
}

}  // namespace sspsim::engine
