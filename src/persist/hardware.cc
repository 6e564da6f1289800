#include "persist/hardware.h"

#include <utility>

#include "persist/commit_stats.h"
#include "persist/drift.h"

namespace sspsim {

const Stat kTransactions{"transactions", "sections",
                         "The program's outermost sections that committed."};

namespace {

const Stat kAborts{
    "aborts", "sections",
    "Sections undone by ATOMIC_ABORT, or to be run again under a program's handler."};
const Stat kFallbacks{
    "sections.fallbacks", "sections",
    "Sections that outgrew the design or gave way to another, and so went on under "
    "the overflow log or ran again under a handler."};
const Stat kAllocatorsOwn{
    "sections.allocator", "sections",
    "Sections that a lone pm_alloc or pm_free opened. They are no transactions."};
const Stat kHeapFlushes{"cpu.heap_flushes", "lines",
                        "Flushes, of those in cpu.flushes, that went to NVRAM."};
const Stat kDramFlushes{"cpu.dram_flushes", "lines",
                        "clwb, clflushopt and clflush of DRAM, which make nothing durable."};
const Stat kConflicts{"sections.line_conflicts", "stores",
                      "Stores that waited for a line that another open section owned."};

// Sections that keep giving way to each other end up in software, where locks are enough.
constexpr unsigned kMostRetries = 16;

// The second level holds as many 2 MiB pages as it does small ones.
std::vector<Tlb> superpageTlbsFor(const Settings& settings) {
  const uint64_t entries = settings[kSuperpageEntries];
  if (entries == 0) return {};
  return {settings[kCores], Tlb(entries, std::max(entries, settings[kTlbL2Entries]))};
}

}  // namespace

Hardware::Hardware(Host& host, const DesignInfo::Parts& design, const Settings& settings,
                   Stats& stats, LineStore contents)
    : nvram_(host, static_cast<Domain>(settings[kDomain]), stats, std::move(contents)),
      tlbs_(settings[kCores], Tlb(settings[kTlbEntries], tlbReach(settings))),
      superpageTlbs_(superpageTlbsFor(settings)),
      walkCycles_(settings[kCores]),
      context_{host,
               nvram_,
               stats,
               tlbs_,
               superpageTlbs_,
               walkCycles_,
               settings,
               Layout(settings),
               static_cast<unsigned>(settings[kCores]),
               settings[kCheck] != 0},
      atomic_(design.atomic),
      design_(design.create(context_)),
      hooks_(context_, *design_),
      filler_(context_, hooks_),
      inPlace_(context_, hooks_,
               [this](CoreId core, Page page) {
                 const bool held = tlbs_[core].find(heapKey(page)) != nullptr;
                 return held ? Gate::pass() : fillTlb(core, heapKey(page));
               }),
      sections_(settings[kCores]) {}

void Hardware::flush(CoreId core, Line line, Copies copies, Done durable) {
  ++context_.stats[kHeapFlushes];
  context_.flush(core, line, copies, std::move(durable));
}

void Hardware::countDramFlush() { ++context_.stats[kDramFlushes]; }

Gate Hardware::store(CoreId core, TlbEntry& entry, Line line) {
  Section& section = sections_[core];
  if (section.phase == Phase::kYielding || section.phase == Phase::kSwitching) return Gate::wait();
  const Owner* owner = owners_.find(line);
  if (owner != nullptr && owner->core != core) {
    if (atomic_ && !ownershipIgnored_) return awaitOwner(core, line);
    owners_.erase(line);
    owner = nullptr;
  }
  if (inHardwareSection(core)) return atomicStore(core, entry, line);
  section.wanted = kNoLine;
  if (section.phase == Phase::kFallbackBody && owner == nullptr) {
    throw GuestError("a store to " + guestAddress(line) +
                     " bypasses the software log: this section runs again under the program's "
                     "handler, so each of its heap stores must be an ATOMIC_STORE");
  }
  return hooks_.plainStore(core, line);
}

Gate Hardware::atomicStore(CoreId core, TlbEntry& entry, Line line) {
  const Gate gate = sections_[core].phase == Phase::kInPlace ? inPlace_.ready(core) : Gate::pass();
  if (!gate.open) return gate;
  Owner* owner = owners_.find(line);
  if (owner == nullptr || owner->hold == Hold::kClaimed) {
    if (!admit(core, line).open) return Gate::wait();
  } else if (owner->hold == Hold::kInUnit) {
    owner->hold = Hold::kAdmitted;
    inPlace_.remember(core, line);
  }
  entry.updated |= bitOf(line);
  return gate;
}

Gate Hardware::admit(CoreId core, Line line) {
  Section& section = sections_[core];
  const bool open = section.phase == Phase::kOpen;
  const uint64_t rest = open ? unitOf(line, design_->unitLines()) & ~bitOf(line) : 0;
  Line taken = kNoLine;
  forEachBit(rest, [&](unsigned index) {
    if (owners_.find(lineOf(pageOf(line), index)) != nullptr) taken = lineOf(pageOf(line), index);
  });
  if (taken != kNoLine) return awaitOwner(core, taken);

  section.wanted = kNoLine;
  if (!hooks_.mayClaim(core, line)) return Gate::wait();
  if (section.phase == Phase::kInPlace) {
    context_.host.trace(Topic::kSection, core, [&] { return "log " + guestAddress(line); });
    owners_[line] = {core, Hold::kLogged};
    section.others.push_back(line);
    inPlace_.log(core, line);
    return Gate::wait();
  }
  owners_[line] = {core, Hold::kClaimed};
  const Admission admission = open ? hooks_.firstStore(core, line) : Admission::kOverflow;
  if (admission == Admission::kWait) return Gate::wait();
  context_.host.trace(Topic::kSection, core, [&] {
    return "first store to " + guestAddress(line) +
           (admission == Admission::kOverflow ? ", which overflows" : "");
  });
  if (admission == Admission::kOverflow && section.carriesOn) {
    switchToLog(core);
    return Gate::wait();
  }
  if (admission == Admission::kOverflow) {
    section.phase = Phase::kOverflowed;
    context_.host.retag(core, line, design_->locate(line), design_->locate(line));
    owners_[line].hold = Hold::kHeldAside;
    section.others.push_back(line);
    return Gate::pass();
  }
  forEachBit(rest | bitOf(line), [&](unsigned index) {
    const Line member = lineOf(pageOf(line), index);
    owners_[member] = {core, member == line ? Hold::kAdmitted : Hold::kInUnit};
    section.admitted.push_back(member);
  });
  inPlace_.remember(core, line);
  return Gate::pass();
}

Gate Hardware::awaitOwner(CoreId core, Line line) {
  if (std::exchange(sections_[core].wanted, line) != line) ++context_.stats[kConflicts];
  sections_[owners_.find(line)->core].waiters.add(core);

  std::vector<CoreId> chain{core};
  do {
    const Line wanted = sections_[chain.back()].wanted;
    const Owner* owner = wanted == kNoLine ? nullptr : owners_.find(wanted);
    if (owner == nullptr || owner->core == chain.back() || chain.size() > context_.cores) {
      return Gate::wait();
    }
    chain.push_back(owner->core);
  } while (chain.back() != core);
  chain.pop_back();

  std::string report = "deadlock: ";
  for (const CoreId member : chain) {
    // Locks cover lines, not units, so a cycle through units is not the program's fault.
    if (design_->unitLines() > 1 && sections_[member].phase == Phase::kOpen) {
      if (sections_[member].carriesOn) {
        switchToLog(member);
      } else {
        yieldUnits(member);
      }
      return Gate::wait();
    }
    report += "core " + std::to_string(member) + " waits for " + describeWait(member) + "; ";
  }
  throw GuestError(report + "keep data under different locks on different lines");
}

// Of its units the section keeps only the lines that it really wrote.
void Hardware::switchToLog(CoreId core) {
  Section& section = sections_[core];
  section.phase = Phase::kSwitching;
  section.wanted = kNoLine;
  ++context_.stats[kFallbacks];
  context_.host.trace(Topic::kSection, core, [] { return "switch to the overflow log"; });
  inPlace_.takeOver(core, section.admitted, [this, core, since = context_.host.now()] {
    Section& section = sections_[core];
    for (const Line line : std::exchange(section.admitted, {})) {
      if (owners_[line].hold == Hold::kInUnit) {
        owners_.erase(line);
      } else {
        owners_[line] = {core, Hold::kLogged};
        section.others.push_back(line);
      }
      if (TlbEntry* entry = tlbs_[core].find(heapKey(pageOf(line)))) entry->updated = 0;
    }
    section.phase = Phase::kInPlace;
    context_.host.annotate(core, "switch to the log", since);
    section.waiters.wakeAll(context_.host);
    context_.host.wake(core);
  });
}

// The section gives up its units, keeps the lines that it really wrote aside, and will run again.
void Hardware::yieldUnits(CoreId core) {
  Section& section = sections_[core];
  section.phase = Phase::kYielding;
  section.yielded = true;
  section.wanted = kNoLine;
  std::vector<LineData> written;
  for (const Line line : section.admitted) {
    if (owners_[line].hold != Hold::kAdmitted) continue;
    owners_[line].hold = Hold::kHeldAside;
    section.others.push_back(line);
    written.push_back(context_.host.peek(line));
  }
  const Done done = [this, core] {
    for (const Line line : std::exchange(sections_[core].admitted, {})) {
      if (!heldAside(line)) owners_.erase(line);
    }
    sections_[core].phase = Phase::kOverflowed;
    sections_[core].waiters.wakeAll(context_.host);
    context_.host.wake(core);
  };
  if (section.admitted.empty()) {
    context_.host.after(0, done);
    return;
  }
  hooks_.abort(core, section.admitted, done);
  for (size_t i = 0; i < written.size(); ++i) {
    context_.host.overwrite(core, section.others[i], written[i]);
  }
}

bool Hardware::waitsForOwner(CoreId core) const {
  return sections_[core].wanted != kNoLine && owners_.find(sections_[core].wanted) != nullptr;
}

std::string Hardware::describeWait(CoreId core) const {
  if (!waitsForOwner(core)) return hooks_.describeWait(core);
  const Line line = sections_[core].wanted;
  return "line " + guestAddress(line) + ", which the section on core " +
         std::to_string(owners_.find(line)->core) + " owns";
}

Gate Hardware::ring(CoreId core, ssp_doorbell bell, uint64_t value) {
  Section& section = sections_[core];
  switch (bell) {
    case SSP_BELL_BEGIN: {
      if (section.phase != Phase::kClosed) throw GuestError("a section is already open");
      const Gate gate = hooks_.beginSection(core);
      if (!gate.open) return gate;
      section.phase = Phase::kOpen;
      section.carriesOn = (value & SSP_BEGIN_CARRY_ON) != 0;
      section.allocatorsOwn = (value & SSP_BEGIN_ALLOCATOR) != 0;
      inPlace_.forget(core);
      section.openSince = context_.host.now();
      context_.host.trace(Topic::kSection, core, [] { return "begin"; });
      return gate;
    }
    case SSP_BELL_END:
      if (section.phase == Phase::kClosed) throw GuestError("ATOMIC_END with no open section");
      return close(core, true);
    case SSP_BELL_ABORT:
      if (section.phase == Phase::kClosed) throw GuestError("ATOMIC_ABORT with no open section");
      return close(core, false);
    default:
      return ringFallback(core, bell, value);
  }
}

void Hardware::startClosing(CoreId core, bool commit) {
  Section& section = sections_[core];
  const bool inPlace = section.phase == Phase::kInPlace;
  section.committing = commit && !overflowed(core);
  section.retries = std::exchange(section.yielded, false) && commit ? section.retries + 1 : 0;
  const bool retry = section.retries != 0 && section.retries <= kMostRetries;
  const ssp_status undone = retry ? SSP_STATUS_RETRY : SSP_STATUS_OVERFLOW;
  section.status = commit && !section.committing ? undone : SSP_STATUS_COMMITTED;
  section.phase = Phase::kClosing;
  section.closingSince = context_.host.now();
  const std::vector<Line>& lines = section.admitted.empty() ? section.others : section.admitted;
  section.firstLine = lines.empty() ? kNoLine : lines.front();
  context_.host.trace(Topic::kSection, core, [&] {
    return (section.committing ? "commit of " : "abort of ") +
           std::to_string(section.admitted.size() + section.others.size()) + " line(s)";
  });
  if (section.committing && !section.allocatorsOwn) {
    countWriteSet(context_.stats, inPlace ? section.others : section.admitted);
  }
  Done done = [this, core] { closed(core); };
  if (inPlace && commit) {
    inPlace_.settle(core, std::move(done));
    return;
  }
  if (inPlace) {
    section.phase = Phase::kRestoring;
    inPlace_.rollBack(core);
    return;
  }
  for (const Line line : section.others) {
    aside_.erase(line);
    context_.host.discard(line, design_->locate(line));
  }
  if (section.admitted.empty()) {
    done();
  } else if (section.committing) {
    hooks_.commit(core, section.admitted, std::move(done));
  } else {
    hooks_.abort(core, section.admitted, std::move(done));
  }
}

void Hardware::closed(CoreId core) {
  release(core);
  sections_[core].phase = Phase::kFinished;
  context_.host.wake(core);
}

Gate Hardware::close(CoreId core, bool commit) {
  Section& section = sections_[core];
  if (inHardwareSection(core)) startClosing(core, commit);
  if (section.phase == Phase::kRestoring) {
    if (!inPlace_.restored(core).open) return Gate::wait();
    section.phase = Phase::kClosing;
    inPlace_.settle(core, [this, core] { closed(core); });
  }
  if (section.phase == Phase::kClosing) return Gate::wait();
  if (section.phase != Phase::kFinished) throw GuestError("a software section rang the hardware");
  context_.host.annotate(core, section.committing ? "commit" : "abort", section.closingSince,
                         section.firstLine);
  finish(core, "section");
  return Gate::pass();
}

Gate Hardware::ringFallback(CoreId core, ssp_doorbell bell, uint64_t value) {
  Section& section = sections_[core];
  if (bell == SSP_BELL_FALLBACK_BEGIN && section.phase == Phase::kClosed) {
    section.phase = Phase::kHandler;
    section.openSince = context_.host.now();
    ++context_.stats[kFallbacks];
    context_.host.trace(Topic::kSection, core, [] { return "begin, in software"; });
    return Gate::pass();
  }
  if (section.phase != Phase::kHandler && section.phase != Phase::kFallbackBody) {
    throw GuestError("doorbell register " + std::to_string(bell) + " cannot be written now");
  }
  section.phase = Phase::kHandler;
  switch (bell) {
    case SSP_BELL_FALLBACK_LOG: {
      if (value - SSP_HEAP_BASE >= layout().heapBytes()) {
        throw GuestError("the software log names " + hex(value) + ", which is not in the heap");
      }
      const Line line = lineAt(value - SSP_HEAP_BASE);
      if (const Owner* owner = owners_.find(line)) {
        return owner->core == core ? Gate::pass() : awaitOwner(core, line);
      }
      section.wanted = kNoLine;
      owners_[line] = {core, Hold::kLogged};
      section.others.push_back(line);
      break;
    }
    case SSP_BELL_FALLBACK_RESUME:
      section.phase = Phase::kFallbackBody;
      break;
    case SSP_BELL_FALLBACK_CLOSE:
      section.committing = value != 0;
      section.closingSince = context_.host.now();
      if (section.committing && !section.allocatorsOwn) {
        countWriteSet(context_.stats, section.others);
      }
      break;
    case SSP_BELL_FALLBACK_END:
      release(core);
      finish(core, "software section");
      break;
    default:
      throw GuestError("doorbell register " + std::to_string(bell) + " cannot be written now");
  }
  return Gate::pass();
}

void Hardware::finish(CoreId core, const char* kind) {
  Section& section = sections_[core];
  section.phase = Phase::kClosed;
  const Stat& committed = section.allocatorsOwn ? kAllocatorsOwn : kTransactions;
  ++context_.stats[section.committing ? committed : kAborts];
  if (section.committing && !section.allocatorsOwn) {
    countCommitTime(context_.stats, context_.host.now() - section.closingSince);
    sampleDrift(context_.stats, context_.host.now());
  }
  context_.host.annotate(core, kind, section.openSince, std::exchange(section.firstLine, kNoLine));
  context_.host.trace(Topic::kSection, core, [&] {
    return (section.committing ? "committed after " : "undone after ") +
           std::to_string(context_.host.now() - section.openSince) + " cycles";
  });
}

void Hardware::release(CoreId core) {
  Section& section = sections_[core];
  for (std::vector<Line>* lines : {&section.admitted, &section.others}) {
    for (const Line line : *lines) {
      owners_.erase(line);
      if (TlbEntry* entry = tlbs_[core].find(heapKey(pageOf(line)))) entry->updated = 0;
    }
    lines->clear();
  }
  section.waiters.wakeAll(context_.host);
}

bool Hardware::heldAside(Line line) const {
  const Owner* owner = owners_.find(line);
  return owner != nullptr && owner->hold == Hold::kHeldAside;
}

Hardware::Fill Hardware::fetch(Line line, NvAddr cachedAs) const {
  if (const LineData* data = aside_.find(line)) return {cachedAs, *data};
  if (const LineData* data = inPlace_.awaitingRestore(line)) return {cachedAs, *data};
  if (const LineData* data = design_->heldBack(line)) return {cachedAs, *data};
  const NvAddr source = design_->fillSource(line, cachedAs);
  return {source, nvram_.read(source)};
}

void Hardware::evicted(Line line, NvAddr cachedAs, const LineData& data) {
  if (!heldAside(line)) {
    hooks_.evicted(line, cachedAs, data);
  } else if (overflowed(owners_.find(line)->core)) {
    aside_[line] = data;
  }
}

bool Hardware::drainsInPlace(Line line) const {
  return !heldAside(line) && design_->drainsInPlace(line);
}

}  // namespace sspsim
