#include "engine/core/core.h"

namespace sspsim::engine {
namespace {

const Parameter kMispredictPenalty{"cpu.mispredict_penalty",
                                   Kind::kCycles,
                                   10,
                                   {0, 1000},
                                   "From a wrong branch's result to the next fetch; l1i.latency "
                                   "comes on top."};
const Parameter kPredictorEntries{
    "cpu.predictor_entries",
    Kind::kCount,
    8192,
    {2, 1 << 24},
    "Counters in each table of the branch predictor; a power of two."};
const Parameter kTargetEntries{
    "cpu.target_entries",
    Kind::kCount,
    1024,
    {1, 1 << 24},
    "Entries in the table of indirect branches' targets; a power of two."};
const Parameter kReturnStack{"cpu.return_stack",
                             Kind::kCount,
                             16,
                             {1, 4096},
                             "Entries in the return address stack; a power of two."};
const Parameter kPauseLatency{
    "cpu.pause_latency", Kind::kCycles, 40, {1, 10000}, "How long `pause` holds the front end."};
// The defaults make `mfence` take 33 cycles and a locked addition 18, as measured on Skylake in
// Agner Fog's instruction tables.
const Parameter kFenceLatency{
    "cpu.fence_latency",
    Kind::kCycles,
    31,
    {0, 10000},
    "From the end of what an `mfence` waits for to the start of younger accesses."};
const Parameter kLockLatency{
    "cpu.lock_latency",
    Kind::kCycles,
    10,
    {0, 10000},
    "As cpu.fence_latency, for a locked instruction, before its own load."};
const Parameter kClwbEvicts{"cpu.clwb_evicts",
                            Kind::kFlag,
                            0,
                            {0, 1},
                            "`clwb` takes its line out of the caches, as `clflushopt` does."};
const Stat kUops{"cpu.uops", "micro-ops", "Micro-ops retired."};
const Stat kApproximated{
    "cpu.approximated_instructions", "instructions",
    "Instructions timed by a stand-in figure: microcoded, data-dependent, x87, "
    "prefetches and system calls."};
const Stat kBranches{"cpu.branches", "branches", "Jumps, calls and returns."};
const Stat kMispredicts{"cpu.mispredicts", "branches", "Branches that were mispredicted."};

// A cycle in which nothing retires goes to the oldest micro-op. Each is summed over the cores.
const Stat kLoadStalls{"stall.loads", "cycles", "Time that retirement waited for a load."};
const Stat kTlbStalls{"stall.tlb", "cycles",
                      "Time waiting for a translation: a walk, and the design's fill."};
const Stat kStoreStalls{
    "stall.stores", "cycles",
    "Time waiting for stores to reach the cache, at a fence or a full store queue. Waits "
    "for a log entry or a line's owner show here."};
const Stat kCommitStalls{
    "stall.commit", "cycles",
    "Time waiting for the answer to END or ABORT, or to a BEGIN that the design held back."};
const Stat kFlushStalls{
    "stall.fences", "cycles",
    "Time waiting for the program's own flushes at a fence, and for fences themselves."};

constexpr Uop kUnknownLoad{Op::kLoad, Port::kLoad}, kUnknownStore{Op::kStore, Port::kStore};

size_t powerOfTwo(const Settings& settings, const Parameter& size) {
  const uint64_t entries = settings[size];
  if ((entries & (entries - 1)) != 0) throw BadInput(size.name + " must be a power of two");
  return entries;
}

}  // namespace

Core::Core(CoreId id, const Settings& settings, Stats& stats, Machine& machine,
           Scheduler& scheduler, HeapView& heap)
    : id_(id),
      stats_(stats),
      counts_{stats[kInstructions], stats[kApproximated], stats[kUops],       stats[kBranches],
              stats[kMispredicts],  stats[kLoadStalls],   stats[kStoreStalls]},
      machine_(machine),
      caches_(machine.caches().cachesOf(id)),
      scheduler_(scheduler),
      mispredictPenalty_(settings[kMispredictPenalty] + settings[kL1i.latency]),
      pauseLatency_(settings[kPauseLatency]),
      fenceLatency_(settings[kFenceLatency]),
      lockLatency_(settings[kLockLatency]),
      cleanedCopies_(settings[kClwbEvicts] != 0 ? Copies::kInvalidate : Copies::kKeep),
      pipeline_(settings),
      predictor_(powerOfTwo(settings, kPredictorEntries), powerOfTwo(settings, kTargetEntries),
                 powerOfTwo(settings, kReturnStack)),
      port_(id, settings, stats, machine, scheduler, heap),
      fenceStall_(&kStoreStalls) {}

[[gnu::always_inline]] inline void Core::countStall(Cycle time, uint64_t& stall) {
  Cycle idle = time - std::min(time, pipeline_.retired());
  if (__builtin_expect(port_.hasTranslationTime(), 0)) {
    const Cycle translating = std::min(idle, port_.takeTranslationTime());
    stats_[kTlbStalls] += translating;
    idle -= translating;
  }
  stall += idle;
}

[[gnu::always_inline]] inline Cycle Core::retire(const Uop& uop, Cycle time, uint64_t& stall) {
  countStall(time, stall);
  return pipeline_.complete(uop, time);
}

[[gnu::always_inline]] inline void Core::runUpTo(size_t end) {
  if (end <= next_) return;
  uint64_t ran = end - next_;
  const Uop* at = uops_ + std::exchange(next_, end);
  const Uop* const last = uops_ + end;
  do {
    if (__builtin_expect(at->op == Op::kCompute, 1)) {
      pipeline_.complete(*at, pipeline_.issue(*at) + at->latency);
    } else if (at->op >= Op::kStoreFence) {
      runOrdering(*at);
    } else {
      pipeline_.produce(*at, 0);  // An access that was not made.
      --ran;
    }
  } while (++at != last);
  counts_.uops += ran;
}

// A taken branch ends the cycle's fetch.
[[gnu::always_inline]] inline void Core::leave(uint64_t target) {
  runUpTo(end_);
  const Block& block = *block_;
  if (block.exit < Exit::kConditional) return;
  ++counts_.branches;
  const uint64_t wrong = predictor_.predictedCorrectly(block, target) ? 0 : 1;
  counts_.mispredicts += wrong;
  const Cycle taken = (now() + 1) & -static_cast<uint64_t>(target != block.end);
  const Cycle refetched = pipeline_.lastCompleted() + mispredictPenalty_;
  pipeline_.stallUntil((refetched & -wrong) | (taken & (wrong - 1)));
}

void Core::enter(const Block& block) {
  bool repeats = false;
  if (__builtin_expect(block_ != nullptr, 1)) {
    repeats = block_->exit == Exit::kRepeat && block_->lastPc == block.pc;
    leave(block.pc);
  }
  if (Ledger* ledger = machine_.ledger(); __builtin_expect(ledger != nullptr, 0)) {
    ledger->enter(id_, block.pc, pipeline_.retired());
  }
  block_ = &block;
  uops_ = block.uops.data();
  next_ = 0;
  end_ = block.uops.size();
  if (!repeats) {
    counts_.instructions += block.count;
    counts_.approximated += block.approximated;
  }

  if (machine_.takeCongestion()) pipeline_.stallUntil(port_.waitForWriteBuffer(now()));
  scheduler_.poll(now());

  for (PhysAddr line{raw(block.code) / kLineBytes * kLineBytes};;
       line = PhysAddr{raw(line) + kLineBytes}) {
    if (std::exchange(fetchedLine_, line) != line) {
      pipeline_.stallUntil(machine_.caches().fetch(caches_, line, now()));
    }
    if (line == block.lastLine) return;
  }
}

void Core::takeOver(Cycle time) {
  if (Ledger* ledger = machine_.ledger()) ledger->resume(id_, pipeline_.retired(), time);
  restartAt(time);
}

void Core::chargeTime() {
  if (Ledger* ledger = machine_.ledger()) ledger->chargeTime(id_, pipeline_.retired());
}

Fence Core::fenceOf(const Uop& uop) const {
  if (!port_.observed()) return {Fence::kImplied};
  auto instruction = block_->instructions.begin();
  while (instruction->endUop <= &uop - block_->uops.data()) ++instruction;
  if (instruction->endUop - instruction->firstUop > 1) return {Fence::kImplied, instruction->pc};
  return {uop.op == Op::kStoreFence ? Fence::kStore : Fence::kFull, instruction->pc};
}

[[gnu::noinline]] void Core::runOrdering(const Uop& uop) {
  Cycle time = pipeline_.issue(uop);
  switch (uop.op) {
    case Op::kStoreFence:
      port_.fence(pipeline_.retired(), fenceOf(uop));
      break;
    case Op::kFullFence:
    case Op::kLockFence: {
      const Cycle latency = uop.op == Op::kFullFence ? fenceLatency_ : lockLatency_;
      time = port_.fence(std::max(time, pipeline_.retired()), fenceOf(uop));
      countStall(time + 1, stats_[*std::exchange(fenceStall_, &kStoreStalls)]);
      stats_[kFlushStalls] += latency;
      loadsFrom_ = time += latency;
      break;
    }
    case Op::kSerialize:
      pipeline_.stallUntil(time = std::max(time, pipeline_.retired()));
      break;
    default:
      pipeline_.stallUntil(time += pauseLatency_);
  }
  pipeline_.complete(uop, time + 1);
}

// The front end makes an access wider than 8 B in pieces, all of which belong to one micro-op.
const Uop* Core::uopOfAccess(uint16_t index, const Uop& unknown) {
  // Timing can start in the middle of a block.
  if (block_ == nullptr) index = Block::kNoUop;
  if (index < next_) return nullptr;
  ++stats_[kUops];
  if (index == Block::kNoUop) return &unknown;
  runUpTo(index);
  return &block_->uops[next_++];
}

void Core::loadInLine(uint16_t index, GuestAddr address, unsigned size) {
  if (!isNext(index, Op::kLoad)) return loadAny(index, {address, {}, size});
  ++counts_.uops;
  runUpTo(index);
  const Uop& uop = uops_[next_++];
  issued_ = pipeline_.issue(uop, pipeline_.loadQueue.nextFree(), loadsFrom_);
  pipeline_.loadQueue.push(
      retire(uop, port_.loadInLine(address, size, issued_), counts_.loadStalls));
}

void Core::storeInLine(uint16_t index, GuestAddr address, unsigned size, uint64_t value) {
  if (!isNext(index, Op::kStore)) return storeAny(index, {address, {}, size}, value);
  ++counts_.uops;
  runUpTo(index);
  const Uop& uop = uops_[next_++];
  Cycle time = pipeline_.issue(uop, pipeline_.storeQueue.nextFree());
  const TlbEntry& entry = port_.entryFor(address, time);
  const Cycle retired = retire(uop, (issued_ = time) + 1, counts_.storeStalls);
  pipeline_.storeQueue.push(port_.storeInLine(entry, address, size, value, time, retired));
}

void Core::loadAny(uint16_t index, const Access& access) {
  const Uop* uop = uopOfAccess(index, kUnknownLoad);
  if (uop == nullptr) {
    pipeline_.extend(block_->uops[index], port_.load(access, issued_));
    return;
  }
  issued_ = pipeline_.issue(*uop, pipeline_.loadQueue.nextFree(), loadsFrom_);
  Cycle ready = 0;
  if (uop->op == Op::kLockedLoad) {
    // Nothing suspends the thread from the end of this until the instruction's store.
    scheduler_.advanceTo(issued_);
    ready = port_.loadForUpdate(access, issued_);
  } else {
    ready = port_.load(access, issued_);
  }
  pipeline_.loadQueue.push(retire(*uop, ready, counts_.loadStalls));
}

void Core::storeAny(uint16_t index, const Access& access, uint64_t value) {
  const Uop* uop = uopOfAccess(index, kUnknownStore);
  if (uop != nullptr) {
    issued_ =
        port_.translate(access.address, pipeline_.issue(*uop, pipeline_.storeQueue.nextFree()));
    retire(*uop, issued_ + 1, counts_.storeStalls);
  }
  const Op op = uop != nullptr ? uop->op : block_->uops[index].op;
  const Cycle drained = op == Op::kStreamingStore
                            ? port_.storeStreaming(access, value, issued_, pipeline_.retired())
                            : port_.store(access, value, issued_, pipeline_.retired());
  if (uop != nullptr) pipeline_.storeQueue.push(drained);
  if (op == Op::kLockedStore) loadsFrom_ = drained;
}

void Core::storeLine(GuestAddr line, const LineData& data, bool streaming) {
  const Uop& uop = *uopOfAccess(Block::kNoUop, kUnknownStore);
  issued_ = port_.translate(line, pipeline_.issue(uop, pipeline_.storeQueue.nextFree()));
  const Cycle retired = retire(uop, issued_ + 1, counts_.storeStalls);
  const StoreKind kind = streaming ? StoreKind::kStreaming : StoreKind::kPlain;
  Cycle drained = 0;
  // DRAM's lines carry no bytes, so one word does for them.
  for (unsigned word = 0; word < (inHeap(line) ? kLineWords : 1); ++word) {
    const Access access{line + uint64_t{word} * kWordBytes, {}, kWordBytes};
    drained = streaming && word == 0 ? port_.storeStreaming(access, data[word], issued_, retired)
                                     : port_.store(access, data[word], issued_, retired, kind);
  }
  pipeline_.storeQueue.push(drained);
}

void Core::compute(Cycle cycles) {
  pipeline_.stallUntil(now() + cycles);
  if (machine_.takeCongestion()) pipeline_.stallUntil(port_.waitForWriteBuffer(now()));
  scheduler_.poll(now());
}

void Core::flush(uint16_t index, GuestAddr address) {
  const Uop& uop = *uopOfAccess(index, kUnknownStore);
  const Cycle time =
      port_.translate(address, pipeline_.issue(uop, pipeline_.storeQueue.nextFree()));
  const Cycle retired = retire(uop, time + 1, counts_.storeStalls);
  fenceStall_ = &kFlushStalls;
  if (!inHeap(address)) machine_.hardware().countDramFlush();
  FlushKind kind = uop.op == Op::kOrderedFlush ? FlushKind::kOrdered : FlushKind::kUnordered;
  if (index == Block::kNoUop) kind = FlushKind::kKernels;
  const Copies copies = uop.op == Op::kClean ? cleanedCopies_ : Copies::kInvalidate;
  pipeline_.storeQueue.push(port_.flush(address, kind, copies, retired));
}

// The doorbell is in the core, and needs neither the TLB nor the caches. Nothing reaches it
// speculatively.
void Core::readDoorbell(uint16_t index) {
  const Uop* uop = uopOfAccess(index, kUnknownLoad);
  if (uop == nullptr) return;
  const Cycle time = pipeline_.issue(*uop, pipeline_.loadQueue.nextFree(),
                                     std::max(loadsFrom_, pipeline_.retired()));
  pipeline_.loadQueue.push(pipeline_.complete(*uop, time + machine_.caches().l1Latency()));
}

void Core::ring(uint16_t index, ssp_doorbell bell, uint64_t value) {
  if (const Uop* uop = uopOfAccess(index, kUnknownStore)) {
    pipeline_.complete(*uop, pipeline_.issue(*uop, pipeline_.storeQueue.nextFree()) + 1);
  }
  const Cycle soonest = std::max(pipeline_.retired(), port_.drained()) + 1;
  const Cycle answered = port_.ring(bell, value, pipeline_.retired());
  const bool heldBack = bell == SSP_BELL_BEGIN && answered > soonest;
  if (heldBack || bell == SSP_BELL_END || bell == SSP_BELL_ABORT) fenceStall_ = &kCommitStalls;
  pipeline_.storeQueue.push(answered);
}

Cycle Core::retireUpTo(uint16_t uop) {
  if (block_ != nullptr) runUpTo(std::min<size_t>(uop, block_->uops.size()));
  return pipeline_.retired();
}

uint64_t Core::dropRest() {
  if (block_ == nullptr) return 0;
  uint64_t dropped = 0;
  for (const Instruction& instruction : block_->instructions) {
    dropped += instruction.firstUop >= next_ ? 1 : 0;
  }
  stats_[kInstructions] -= std::min(dropped, stats_[kInstructions]);
  forgetBlock();
  return dropped;
}

}  // namespace sspsim::engine
