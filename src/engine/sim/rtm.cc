#include "engine/sim/rtm.h"

#include <algorithm>

namespace sspsim::engine {
namespace {

const Parameter kBeginLatency{"htm.begin_latency",
                              Kind::kCycles,
                              25,
                              {0, 100000},
                              "An outermost `xbegin`, once all before it has retired. An "
                              "assumption."};
const Parameter kCommitLatency{"htm.commit_latency",
                               Kind::kCycles,
                               25,
                               {0, 100000},
                               "An outermost `xend`, once its stores have reached the cache. An "
                               "assumption."};
const Parameter kAbortLatency{"htm.abort_latency",
                              Kind::kCycles,
                              150,
                              {0, 100000},
                              "From an abort to the fall-back code. An assumption."};
const Parameter kTimer{"htm.timer",
                       Kind::kTime,
                       1000 * kUs,
                       {10 * kUs, 1000000 * kUs},
                       "The period of the timer interrupt, which aborts a hardware transaction."};

const Stat kBegins{"htm.begins", "transactions", "Outermost `xbegin`s."};
const Stat kCommits{"htm.commits", "transactions", "Hardware transactions that committed."};
// In the order of Rtm::Abort.
const std::array<Stat, 7> kAborts{{
    {"htm.aborts.conflict", "aborts",
     "Transactions aborted since another core asked for one of their lines."},
    {"htm.aborts.capacity", "aborts",
     "Transactions aborted since a written line left L1D, or any of their lines left L3."},
    {"htm.aborts.explicit", "aborts", "Transactions aborted by `xabort`."},
    {"htm.aborts.fault", "aborts", "Transactions aborted by a page fault or another exception."},
    {"htm.aborts.syscall", "aborts", "Transactions aborted by a system call."},
    {"htm.aborts.interrupt", "aborts",
     "Transactions aborted by a TLB shootdown, the timer or the end of a time slice."},
    {"htm.aborts.instruction", "aborts",
     "Transactions aborted by `pause`, `cpuid`, a flush, a non-temporal store, an intrinsic, or "
     "nesting too deep."},
}};

constexpr unsigned kMostNesting = 7;
// In instructions. Untimed code has no timer, so that what it builds is the same on any machine.
constexpr uint64_t kLongestUntimed = 4000000;
// The bits of the abort status.
constexpr uint32_t kExplicit = 1, kRetry = 2, kConflict = 4, kCapacity = 8, kNested = 32;
constexpr unsigned kCodeShift = 24;

uint32_t statusOf(Rtm::Abort abort, uint8_t code) {
  switch (abort) {
    case Rtm::Abort::kConflict:
      return kConflict | kRetry;
    case Rtm::Abort::kCapacity:
      return kCapacity;
    case Rtm::Abort::kExplicit:
      return kExplicit | uint32_t{code} << kCodeShift;
    default:
      return 0;
  }
}

}  // namespace

Rtm::Costs::Costs(const Settings& settings)
    : begin(settings[kBeginLatency]),
      commit(settings[kCommitLatency]),
      abort(settings[kAbortLatency]),
      timer(std::max<Cycle>(settings.cycles(kTimer), 1)) {}

Rtm::Rtm(Services& services, Thread& thread, Executor& executor)
    : settings_(services.get<Settings>()),
      clock_(services.get<GuestClock>()),
      sideEffects_(services.get<SideEffects>()),
      space_(services.get<AddressSpace>()),
      machine_(services.get<Machine>()),
      heap_(services.get<HeapView>()),
      notes_(services.get<Notes>()),
      parking_(services.get<ParkingPolicy>()),
      thread_(thread),
      executor_(executor) {}

void Rtm::execute(const Block& block) {
  switch (block.rtm) {
    case RtmOp::kBegin:
      begin(block.rtmOperand);
      break;
    case RtmOp::kEnd:
      if (!open()) throw GuestError("general protection fault: xend outside a transaction");
      commit();
      break;
    case RtmOp::kAbort:
      code_ = static_cast<uint8_t>(block.rtmOperand);
      doom(Abort::kExplicit);
      break;
    default:
      executor_.set(Register::kRflags, (executor_.get(Register::kRflags) & ~kArithmeticFlags) |
                                           (open() ? 0 : kZeroFlag));
  }
  executor_.continueAt(block.end);
}

uint64_t Rtm::timerTicks() { return clock_.readingAt(thread_.core().now()) / costs().timer; }

void Rtm::begin(uint64_t fallback) {
  if (open()) {
    if (depth_ == kMostNesting) doom(Abort::kInstruction);
    ++depth_;
    return;
  }
  executor_.checkpoint();
  fallback_ = fallback;
  timed_ = clock_.timed();
  parking_.noteRtm();
  if (timed_) {
    Core& core = thread_.core();
    core.restartAt(core.retireUpTo(Block::kNoUop) + costs().begin);
    clock_.count(kBegins);
    core.port().speculate(*this);
  }
  depth_ = 1;
  begunAt_ = timed_ ? timerTicks() : clock_.instructions();
  notes_.beginSpeculation(thread_);
  // A design's hardware cannot take back what a section has stored.
  if (thread_.inSection()) doom(Abort::kInstruction);
}

void Rtm::commit() {
  if (depth_ > 1) {
    --depth_;
    return;
  }
  if (timed_) {
    // A request that is earlier in simulated time must find the transaction still open.
    thread_.advanceTo(thread_.core().fence({Fence::kImplied, executor_.pc()}) + costs().commit);
    if (!doomed() && !thread_.core().port().publish()) doom(Abort::kCapacity);
    if (doomed()) return;
    thread_.core().restartAt(thread_.now());
    clock_.count(kCommits);
  }
  undo_.clear();
  close(true);
}

void Rtm::close(bool committed) {
  if (timed_) thread_.core().port().endSpeculation();
  depth_ = 0;
  abort_.reset();
  abortedAt_ = 0;
  notes_.endSpeculation(thread_, committed);
}

void Rtm::willStore(const Access& access) {
  if (doomed()) return;
  const auto keep = [this](GuestAddr address, unsigned size) {
    heap_.willChange(address);
    Undo undo{address, 0, size};
    std::memcpy(&undo.old, space_.bytes(address), size);
    undo_.push_back(undo);
  };
  keep(access.address, access.firstBytes());
  if (access.split()) keep(access.rest, access.size - access.firstBytes());
}

void Rtm::lost(LineMarks::Loss loss, Cycle time) {
  abortedAt_ = time;
  doom(loss == LineMarks::Loss::kConflict ? Abort::kConflict : Abort::kCapacity);
}

void Rtm::checkTimer() {
  if (!open()) return;
  if (timed_ ? timerTicks() != begunAt_ : clock_.instructions() - begunAt_ > kLongestUntimed) {
    doom(Abort::kInterrupt);
  }
}

void Rtm::doom(Abort abort) {
  if (!open() || doomed()) return;
  abort_ = abort;
  for (auto undo = undo_.rbegin(); undo != undo_.rend(); ++undo) {
    heap_.willChange(undo->address);
    std::memcpy(space_.bytes(undo->address), &undo->old, undo->size);
  }
  undo_.clear();
  if (timed_) machine_.caches().marks().clear(thread_.core().id());
  sideEffects_.note();
  executor_.continueAt(fallback_);
}

void Rtm::finishAbort() {
  const Abort abort = abort_.value_or(Abort::kFault);
  executor_.rollBack();
  executor_.set(Register::kRax, statusOf(abort, code_) | (depth_ > 1 ? kNested : 0));
  executor_.continueAt(fallback_);
  if (timed_) {
    clock_.count(kAborts[raw(abort)]);
    thread_.core().restartAt(std::max(thread_.core().retireUpTo(0), abortedAt_) + costs().abort);
  }
  close(false);
}

}  // namespace sspsim::engine
