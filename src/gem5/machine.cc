#include "gem5/machine.h"

#include <algorithm>
#include <utility>

#include "base/trace.hh"
#include "debug/SspConsolidation.hh"
#include "debug/SspFlip.hh"
#include "debug/SspHook.hh"
#include "debug/SspJournal.hh"
#include "debug/SspSection.hh"
#include "debug/SspWrite.hh"
#include "gem5/core_unit.h"
#include "gem5/nvram_gate.h"
#include "sim/process.hh"
#include "sim/se_workload.hh"

namespace sspsim::gem5_host {
namespace {

constexpr uint64_t kPageTableBytes = 32 * kMiB;  // Of volatile pages; only their timing is used.

const gem5::debug::SimpleFlag& flagOf(Topic topic) {
  namespace debug = gem5::debug;
  static const gem5::debug::SimpleFlag* const kFlags[] = {
      &debug::SspSection,       &debug::SspFlip,  &debug::SspJournal,
      &debug::SspConsolidation, &debug::SspWrite, &debug::SspHook};
  return *kFlags[raw(topic)];
}

}  // namespace

Machine::Machine(gem5::ClockedObject& owner, const gem5::SspControllerParams& params,
                 Requester& system, const DesignInfo::Parts& design, const Settings& settings,
                 Stats& stats, LineStore contents)
    : owner_(owner),
      system_(system),
      base_(params.heap_base),
      doorbell_(base_ + kNvramSize.range.maximum),
      heapBytes_(Layout(settings).heapBytes()),
      wakeLatency_(params.wake_latency),
      recallLatency_(params.recall_latency),
      cores_(settings[kCores]),
      timeline_(owner),
      dramFlushes_(timeline_),
      hardware_(*this, design, settings, stats, std::move(contents)),
      lines_(hardware_, settings[kCheck] != 0) {}

void Machine::attach(CoreId core, CoreUnit& unit) {
  if (core >= cores_.size() || cores_[core] != nullptr) {
    failInput("core units must be numbered from 0 to cpu.cores - 1, once each");
  }
  cores_[core] = &unit;
}

void Machine::start(gem5::Process& guest) {
  if (gate_ == nullptr || std::count(cores_.begin(), cores_.end(), nullptr) != 0) {
    failInput(owner_.name() + " needs one SspGate, and an SspCoreUnit for each of cpu.cores");
  }
  guest.map(SSP_HEAP_BASE, base_, static_cast<int64_t>(heapBytes_), true);
  // Uncacheable, so that a load of the status register is never speculative.
  guest.map(SSP_DOORBELL_BASE, doorbell_, kPageBytes, false);
  pageTables_ =
      guest.seWorkload->allocPhysPages((kPageTableBytes + kControllerDramBytes) / kPageBytes);
  controllerDram_ = pageTables_ + kPageTableBytes;
}

void Machine::powerOn() {
  on_ = true;
  for (auto& [delay, done] : std::exchange(beforeOn_, {})) after(delay, std::move(done));
  for (CoreUnit* core : cores_) core->resume();
}

Addr Machine::pageTableEntry(TlbKey key) const {
  return sspsim::inHeap(key) ? base_ + raw(hardware_.layout().entryOf(pageOf(key)))
                             : pageTables_ + raw(pageOf(key)) * kWordBytes % kPageTableBytes;
}

Gate Machine::store(CoreId core, TlbEntry& entry, Line line) {
  storing_ = cores_[core];
  const Gate gate = hardware_.store(core, entry, line);
  storing_ = nullptr;
  return gate;
}

void Machine::wroteBack(Line line) {
  guarded([&] { lines_.clean(line); });
  auto* found = writeBacks_.find(line);
  if (found == nullptr) return;
  for (const std::shared_ptr<Done>& done : *found) timeline_.after(0, std::exchange(*done, {}));
  writeBacks_.erase(line);
}

void Machine::refreshCopies(Line line) {
  system_.writeAtOnce(addressOf(line), lines_.newest(line));
}

bool Machine::streamsTo(Addr line) const {
  return std::any_of(cores_.begin(), cores_.end(),
                     [line](const CoreUnit* core) { return core->streamsTo(line); });
}

bool Machine::cachesMayHoldHeap() const { return gate_->everFilled(); }

void Machine::settle(Done done) {
  settled_.push_back(std::move(done));
  after(0, [] {});
}

Done Machine::track(Done done) {
  ++pending_;
  return [this, done = std::move(done)] {
    guarded(done);
    --pending_;
    stepped();
  };
}

void Machine::stepped() {
  ++steps_;
  if (settled_.empty() || !idle()) return;
  for (const Done& done : std::exchange(settled_, {})) guarded(done);
  for (CoreUnit* core : cores_) core->resume();
}

void Machine::after(Cycle delay, Done done) {
  if (on_) {
    timeline_.after(delay * owner_.clockPeriod(), track(std::move(done)));
  } else {
    beforeOn_.emplace_back(delay, std::move(done));
  }
}

void Machine::wake(CoreId core) {
  after(wakeLatency_, [this, core] { cores_[core]->wake(); });
}

void Machine::sendToController(CoreId from, Done arrived) {
  cores_[from]->sendToController(track(std::move(arrived)));
}

void Machine::sendToAll(CoreId from, Line /*about*/, Done arrived) {
  cores_[from]->broadcast(track(std::move(arrived)));
}

// The bytes come at once, but a core that is storing to the line has yet to fetch it.
LineData Machine::peek(Line line) {
  if (storing_ != nullptr) storing_->fetch(line);
  return lines_.newest(line);
}

// It is done when the dirty copy reaches the gate, or else when the clean is answered. A store
// that is still on its way would land behind the clean, so it goes first.
void Machine::writeBack(CoreId from, Line line, Copies copies, Done done) {
  const auto waiter = std::make_shared<Done>(track(std::move(done)));
  lines_.whenUnclaimed(line, [this, from, line, copies, waiter] {
    writeBacks_[line].push_back(waiter);
    const Done finish = [this, line, waiter] {
      if (*waiter) wroteBack(line);
    };
    // A clean that keeps the copies trips an assertion of gem5's if it meets a write-back from
    // another core's cache. So where it could, no packet goes: the gate takes the bytes after the
    // same time, and drops the dirty copy whenever that comes.
    if (copies == Copies::kKeep && !lines_.isPrivateTo(line, from)) {
      after(recallLatency_, finish);
      return;
    }
    // While a cleaned line's bytes are on their way down, gem5 lets another cache read the stale
    // copy below them, and keep it. So the copies are made equal first, and again if a store
    // slipped in.
    const LineData cleaned = lines_.newest(line);
    refreshCopies(line);
    Requester& port = from == kController ? system_ : cores_[from]->cache();
    // Another core's store would trip an assertion too, in a cache that only passes the clean on.
    const bool holds = copies == Copies::kKeep;
    if (holds) lines_.claim(line, from);
    port.clean(addressOf(line), copies, [this, line, cleaned, finish, holds] {
      if (holds) lines_.release(line);
      if (lines_.newest(line) != cleaned) {
        lines_.whenUnclaimed(line, [this, line] { refreshCopies(line); });
      }
      finish();
    });
  });
}

void Machine::retag(CoreId /*core*/, Line line, NvAddr from, NvAddr to) {
  lines_.retag(line, from, to);
}

// The copies stay, with the old bytes. Those that gem5 takes for dirty are dropped at the gate.
void Machine::discard(Line line, NvAddr /*at*/) {
  lines_.discard(line);
  refreshCopies(line);
}

// The timed write changes no byte. It makes the line dirty in this core's cache.
void Machine::overwrite(CoreId core, Line line, const LineData& data) {
  lines_.overwrite(line, core, data);
  refreshCopies(line);
  lines_.claim(line, core);
  cores_[core]->cache().write(addressOf(line), data, track([this, line] { lines_.release(line); }));
}

void Machine::bringIn(CoreId core, Line line, NvAddr /*at*/, Done done) {
  lines_.loading(line, core);
  cores_[core]->cache().read(addressOf(line), kLineBytes, track(std::move(done)));
}

// Only a core can find out: gem5's caches do not answer a read from below with a clean line.
void Machine::readUncached(CoreId from, Line line, NvAddr source, Done done) {
  if (from == kController) {
    readNvram(source, std::move(done));
  } else {
    bringIn(from, line, source, std::move(done));
  }
}

void Machine::readNvram(NvAddr address, Done done) { gate_->read(address, track(std::move(done))); }

void Machine::writeNvram(NvAddr address, WriteId id) {
  gate_->write(
      address, [this, id] { guarded([&] { hardware_.nvram().accepted(id); }); },
      [this, id] {
        guarded([&] { hardware_.nvram().completed(id); });
        stepped();
      });
}

void Machine::readDram(uint64_t offset, Done done) {
  system_.read(controllerDram_ + offset, kLineBytes, track(std::move(done)));
}

void Machine::writeDram(uint64_t offset) {
  system_.write(controllerDram_ + offset, {}, track([] {}));
}

bool Machine::traces(Topic topic) const { return flagOf(topic).tracing(); }

void Machine::print(Topic topic, CoreId core, const std::string& text) {
  const std::string name = core == kController ? owner_.name() : cores_[core]->name();
  gem5::trace::getDebugLogger()->dprintf_flag(gem5::curTick(), name, flagOf(topic).name(), "%s\n",
                                              text);
}

}  // namespace sspsim::gem5_host
