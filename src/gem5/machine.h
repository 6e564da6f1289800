#pragma once

#include <memory>
#include <vector>

#include "gem5/dirty_lines.h"
#include "gem5/dram_flushes.h"
#include "gem5/failure.h"
#include "gem5/timeline.h"
#include "params/SspController.hh"
#include "persist/hardware.h"
#include "sim/clocked_object.hh"
#include "sim/system.hh"

namespace sspsim::gem5_host {

class CoreUnit;
class NvramGate;

// gem5's side of the host interface. The caches know a heap line by its logical address, whichever
// frame it is in, and the gate steers its fills and write-backs. So a retag moves nothing.
class Machine : public Host {
 public:
  Machine(gem5::ClockedObject& owner, const gem5::SspControllerParams& params, Requester& system,
          const DesignInfo::Parts& design, const Settings& settings, Stats& stats,
          LineStore contents);

  void attach(CoreId core, CoreUnit& unit);
  void attach(NvramGate& gate) { gate_ = &gate; }
  // Checks the wiring, and maps the heap and the doorbell into the guest.
  void start(gem5::Process& guest);
  // Until this call, which ends recovery, neither the cores nor the design do anything.
  void powerOn();

  Hardware& hardware() { return hardware_; }
  DirtyLines& lines() { return lines_; }
  DramFlushes& dramFlushes() { return dramFlushes_; }
  NvramGate& gate() { return *gate_; }

  // Physical addresses. The caches see the page table where it is in NVRAM, above the heap.
  gem5::AddrRange range() const { return {base_, base_ + raw(hardware_.layout().end)}; }
  bool inHeap(Addr address) const { return address - base_ < heapBytes_; }
  bool inDoorbell(Addr address) const { return address - doorbell_ < kPageBytes; }
  Line lineAt(Addr address) const { return sspsim::lineAt(address - base_); }
  Addr addressOf(Line line) const { return base_ + raw(line) * kLineBytes; }
  Addr pageTableEntry(TlbKey key) const;

  // Hardware::store, on behalf of a core.
  Gate store(CoreId core, TlbEntry& entry, Line line);
  // A dirty copy has reached the gate.
  void wroteBack(Line line);
  // Gives every cached copy the newest bytes, in no time.
  void refreshCopies(Line line);
  bool cachesMayHoldHeap() const;
  // Whether a core is combining streaming stores to the line at this physical address.
  bool streamsTo(Addr line) const;

  bool idle() { return pending_ == 0 && hardware_.nvram().idle(); }
  // Operations finished so far, which tells slow from stuck.
  uint64_t steps() const { return steps_; }
  // Until the hardware is idle and `done` has run, the cores start nothing new.
  void settle(Done done);
  bool settling() const { return !on_ || !settled_.empty(); }

  // Exceptions must not unwind gem5's event loop, so every way in from gem5 goes through this.
  template <typename Step>
  static auto guarded(Step&& step) -> decltype(step()) {
    try {
      return step();
    } catch (const BadInput& error) {
      failInput(error.what());
    } catch (const RunFailed& error) {
      failRun(error.what());
    }
  }

  Cycle now() const override { return gem5::curTick() / owner_.clockPeriod(); }
  void after(Cycle delay, Done done) override;
  void wake(CoreId core) override;
  void sendToController(CoreId from, Done arrived) override;
  LineData peek(Line line) override;
  LineData inspect(Line line) override { return lines_.newest(line); }
  void writeBack(CoreId from, Line line, Copies copies, Done done) override;
  void retag(CoreId core, Line line, NvAddr from, NvAddr to) override;
  // The caches know a line by its logical address, which stays.
  void move(Line /*line*/, NvAddr /*from*/, NvAddr /*to*/) override {}
  void discard(Line line, NvAddr at) override;
  void overwrite(CoreId core, Line line, const LineData& data) override;
  void bringIn(CoreId core, Line line, NvAddr at, Done done) override;
  void readUncached(CoreId from, Line line, NvAddr source, Done done) override;
  void readNvram(NvAddr address, Done done) override;
  void writeNvram(NvAddr address, WriteId id) override;
  void readDram(uint64_t offset, Done done) override;
  void writeDram(uint64_t offset) override;

 private:
  void sendToAll(CoreId from, Line about, Done arrived) override;
  bool traces(Topic topic) const override;
  void print(Topic topic, CoreId core, const std::string& text) override;
  // Counts an operation as pending until the returned callback has run.
  Done track(Done done);
  void stepped();

  gem5::ClockedObject& owner_;
  Requester& system_;
  const Addr base_, doorbell_;
  const uint64_t heapBytes_;
  const Cycle wakeLatency_, recallLatency_;
  Addr pageTables_ = 0, controllerDram_ = 0;
  std::vector<CoreUnit*> cores_;
  NvramGate* gate_ = nullptr;
  CoreUnit* storing_ = nullptr;

  Timeline timeline_;
  DramFlushes dramFlushes_;
  bool on_ = false;
  std::vector<std::pair<Cycle, Done>> beforeOn_;
  uint64_t pending_ = 0, steps_ = 0;
  std::vector<Done> settled_;
  FlatMap<Line, std::vector<std::shared_ptr<Done>>> writeBacks_;  // Those not yet done.

  Hardware hardware_;  // Last, since a design may call its host as it starts.
  DirtyLines lines_;
};

}  // namespace sspsim::gem5_host
