#include "engine/modules/runtime/notes.h"

#include <algorithm>

#include "persist/commit_stats.h"
#include "persist/drift.h"
#include "persist/faults.h"

namespace sspsim::engine {
namespace {

constexpr std::array<Cause, HOST_CAUSES> kCauses{Cause::kData,      Cause::kLog,
                                                 Cause::kJournal,   Cause::kConsolidation,
                                                 Cause::kPageTable, Cause::kCheckpoint};

GuestError undeclared(const char* kind, const std::string& name) {
  return GuestError("the runtime asks for the " + (kind + (" " + name)) +
                    ", which no runtime.toml declares: rebuild the program, or declare it");
}

const ModuleInfo kModule{"runtime", {typeid(Notes), makeModule<Notes>}};

}  // namespace

Notes::Notes(Services& services)
    : settings_(services.get<Settings>()),
      stats_(services.get<Stats>()),
      clock_(services.get<GuestClock>()),
      space_(services.get<AddressSpace>()),
      machine_(services.get<Machine>()),
      causes_(writeCausesOf(machine_.hardware().design())),
      reported_(stats_, clock_) {}

std::optional<uint64_t> Notes::noteAt(GuestAddr address, unsigned size) const {
  const uint64_t offset = raw(address) - kDoorbellBase, note = offset / kWordBytes;
  const bool known =
      (note >= HOST_NOTE_FIRST && note <= HOST_NOTE_CAUSE) || reported_.hasNote(note);
  if (size != kWordBytes || offset % kWordBytes != 0 || !known) return std::nullopt;
  return note;
}

void Notes::beginSpeculation(Thread& thread) {
  if (observer_ != nullptr) observer_->speculating(thread);
}

void Notes::applySpeculatively(Thread& thread, uint64_t note, uint64_t value, Cycle time) {
  if (note == HOST_NOTE_REQUEST) return serve(thread, value);  // The guest waits for the answer.
  deferred_[thread.id()].push_back({note, value, time});
}

void Notes::endSpeculation(Thread& thread, bool committed) {
  for (const Deferred& deferred : std::exchange(deferred_[thread.id()], {})) {
    if (committed) apply(thread, deferred.note, deferred.value, deferred.time);
  }
  if (!committed && observer_ != nullptr) observer_->rolledBack(thread);
}

void Notes::apply(Thread& thread, uint64_t note, uint64_t value, Cycle time) {
  if (note == HOST_NOTE_REQUEST) return serve(thread, value);
  if (KernelTap* tap = space_.tap()) tap->noted(note, value);
  switch (note) {
    case HOST_NOTE_CAUSE:
      setCause(value / kLineBytes * kLineBytes, kLineBytes, value % kLineBytes, true);
      return;
    case HOST_NOTE_BEGUN:
      transactions_[thread.id()] = {time, kNever};
      break;
    case HOST_NOTE_COMMITTING:
      transactions_[thread.id()].committing = time;
      break;
    case HOST_NOTE_ACKNOWLEDGED:
    case HOST_NOTE_ABORTED:
      endTransaction(thread, note == HOST_NOTE_ACKNOWLEDGED, time);
      break;
    case HOST_NOTE_OPENING:
      beforeOpen_ = {time, nvramWrites()};
      break;
    case HOST_NOTE_OPENED:
      openCost_ = {time - beforeOpen_.cycles, nvramWrites() - beforeOpen_.writes};
      break;
    default:
      reported_.report(note, value);
      return;
  }
  if (observer_ != nullptr) observer_->noted(thread, static_cast<host_note>(note));
}

void Notes::endTransaction(Thread& thread, bool committed, Cycle time) {
  const Transaction transaction = std::exchange(transactions_[thread.id()], {});
  if (!clock_.timed()) return;
  ++stats_[committed ? kTransactions : *Stat::all().at("aborts")];
  if (committed) sampleDrift(stats_, time);
  if (committed && transaction.committing <= time) {
    countCommitTime(stats_, time - transaction.committing);
  }
  Timeline* timeline = machine_.timeline();
  for (const auto& [what, since] :
       {std::pair("transaction", transaction.begun), {"commit", transaction.committing}}) {
    if (timeline == nullptr || since > time || !timeline->covers(since)) continue;
    timeline->add("core " + std::to_string(thread.core().id()), what, since, time);
  }
}

void Notes::serve(Thread& thread, uint64_t request) {
  if (KernelTap* tap = space_.tap()) tap->enter(KernelTap::Call::kRequest, request);
  try {
    auto copy = thread.memory().read<host_request>(request);
    answer(thread, copy);
    thread.memory().write(request, copy);
  } catch (const SyscallError&) {
    throw GuestError("segmentation fault: a runtime's request names memory that is not mapped");
  }
  if (KernelTap* tap = space_.tap()) tap->leave(0);
}

void Notes::answer(Thread& thread, host_request& request) {
  switch (request.question) {
    case HOST_ASK_PARAMETER:
      request.answer = parameter(thread.memory().readString(request.a));
      break;
    case HOST_ASK_FAULT: {
      const std::string name = thread.memory().readString(request.a);
      const auto found = Fault::all().lower_bound({name, ""});
      if (found == Fault::all().end() || found->second->name != name)
        throw undeclared("fault", name);
      request.answer = name == fault_ ? 1 : 0;
      break;
    }
    case HOST_ASK_STAT: {
      const std::string name = thread.memory().readString(request.a);
      if (runtimeStats().count(name) == 0) throw undeclared("stat", name);
      request.answer = reported_.noteOf(name);
      break;
    }
    case HOST_ASK_ATTRIBUTE:
      setCause(request.a, request.b, request.c, false);
      break;
    case HOST_ASK_ROLE:
      request.answer = observer_ != nullptr ? observer_->role() : HOST_RUN;
      break;
    case HOST_REFUSE:
      throw BadInput(thread.memory().readString(request.a));
    default:
      if (observer_ == nullptr || request.question > HOST_TELL_READ) {
        throw GuestError("the runtime asks an unknown question: rebuild the program");
      }
      observer_->asked(thread, request);
  }
}

uint64_t Notes::parameter(const std::string& name) const {
  const auto found = Parameter::all().find(name);
  if (found == Parameter::all().end()) throw undeclared("parameter", name);
  return settings_[*found->second] / (found->second->kind == Kind::kTime ? kNs : 1);
}

void Notes::setCause(uint64_t start, uint64_t bytes, uint64_t cause, bool once) {
  if (cause >= kCauses.size()) throw GuestError("the runtime names an unknown cause of writes");
  if (causes_ == nullptr || !clock_.willBeTimed() || (once && !clock_.timed())) return;
  if (space_.pagerAt(start) != nullptr) return;  // Its pager sets the causes.
  for (uint64_t done = 0; done < bytes;) {
    const uint64_t part = std::min(bytes - done, kPageBytes - (start + done) % kPageBytes);
    const std::optional<GuestAddr> at = space_.persistentTargetOf(start + done);
    if (!at) throw GuestError("a cause is given to " + hex(start + done) + ", which is not NVRAM");
    if (once) {
      causes_->setNext(heapLine(*at), kCauses[cause]);
    } else {
      causes_->setRange(heapLine(*at), heapLine(*at + (part + kLineBytes - 1)), kCauses[cause]);
    }
    done += part;
  }
}

}  // namespace sspsim::engine
