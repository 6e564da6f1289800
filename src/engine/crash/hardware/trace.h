#pragma once

#include <deque>
#include <string>
#include <vector>

#include "engine/machine/heap_view.h"
#include "engine/machine/machine.h"
#include "persist/overlay.h"

namespace sspsim::engine {

// All that crash search needs from one run, in the order it happened.
struct Trace {
  enum class Kind : uint8_t {
    // The hardware's side. `subject` is an index into `lines`, which for a write is its own name.
    kIssued,
    kDurable,
    kCached,    // eADR: this dirty line would drain.
    kUncached,  // eADR: no longer. `subject` is its NvAddr.
    // The guest's side, as in HeapObserver.
    kStored,
    kFlushing,
    kFlushed,
    kFenced,
    kRinging,
    kRung,
    // Where the power may be cut.
    kWritePoint,
    kSectionPoint,
    kStorePoint,
    kExitPoint,
  };
  struct Event {
    Kind kind;
    Cause cause;
    uint8_t core;
    uint64_t subject, value;
  };
  static bool isPoint(const Event& event) { return event.kind >= Kind::kWritePoint; }
  // A cause of writes, or "acknowledgement", "store" or "exit".
  static std::string nameOfPoint(const Event& point);

  uint64_t points() const { return pointEvents.size(); }
  // Counted from 1.
  const Event& point(uint64_t number) const { return events[pointEvents[number - 1]]; }

  LineStore nvram, heap;  // At the start: the device's bytes, and the guest's view of them.
  std::deque<Event> events;
  std::deque<LineWrite> lines;
  std::vector<uint32_t> pointEvents;
};

// Writes a run's trace. It throws PowerLost once it has `mostPoints`.
class Recorder : public NvramObserver, public HeapObserver, public CacheObserver {
 public:
  Recorder(Machine& machine, HeapView& heap, Trace& trace, uint64_t mostPoints);

  // Starts again from this state. Formatting is not crashed.
  void start(LineStore heap);
  void exited() { point(Trace::Kind::kExitPoint, {}, 0); }

  void issued(WriteId id, NvAddr address, const LineData& data, Cause cause) override;
  void durable(WriteId id) override;
  void accepted(WriteId id) override;
  void stored(CoreId core, uint64_t word, uint64_t value, StoreKind kind) override;
  void flushing(CoreId core, Line line, FlushKind /*kind*/) override {
    add(Trace::Kind::kFlushing, core, raw(line));
  }
  void flushed(CoreId core, Line line) override { add(Trace::Kind::kFlushed, core, raw(line)); }
  void fenced(CoreId core, Fence /*fence*/) override { add(Trace::Kind::kFenced, core, 0); }
  void ringing(CoreId core, ssp_doorbell bell, uint64_t value) override;
  void rung(CoreId core, ssp_doorbell bell) override;
  void changed(Line line) override;

 private:
  struct Write {
    uint64_t index;
    Cause cause;
    unsigned stepsLeft;
  };

  void add(Trace::Kind kind, CoreId core, uint64_t subject, uint64_t value = 0, Cause cause = {});
  Write step(WriteId id);
  void point(Trace::Kind kind, Cause cause, uint64_t subject);
  void noteCaches();

  Machine& machine_;
  Trace& trace_;
  const uint64_t mostPoints_;
  const bool cachesDrain_;
  FlatMap<WriteId, Write> writes_;
  std::array<uint64_t, kMaxCores> sectionStores_{};
  FlatMap<Line, bool> watched_;  // Lines whose place in the drain may have changed.
  FlatMap<Line, NvAddr> draining_;
};

}  // namespace sspsim::engine
