#include "engine/modules/runtime/notes.h"

#include <algorithm>

#include "engine/modules/runtime/declarations.h"
#include "engine/os/threads/process.h"
#include "persist/commit_stats.h"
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

}  // namespace

Notes::Notes(Process& process, Settings settings, Stats& stats)
    : process_(process),
      settings_(std::move(settings)),
      stats_(stats),
      causes_(causesOf(process.machine.hardware().design())) {}

void Notes::hear(Thread& thread, GuestAddr address, unsigned size, uint64_t value, Cycle time) {
  const uint64_t offset = raw(address) - kDoorbellBase, note = offset / kWordBytes;
  const bool known = note <= HOST_NOTE_CAUSE || note - HOST_NOTE_STATS < reported_.size();
  if (size != kWordBytes || offset % kWordBytes != 0 || !known) {
    throw GuestError("a stray access to the doorbell page, at " + hex(SSP_DOORBELL_BASE + offset));
  }
  time = std::max(time, process_.machine.now());  // A fence has been waited for.
  if (thread.rtm.doomed()) return;
  if (thread.rtm.open() && note != HOST_NOTE_REQUEST) {
    held_[thread.id].push_back({note, value, time});
    return;
  }
  take(thread, note, value, time);
}

void Notes::speculate(Thread& thread) {
  if (witness_ != nullptr) witness_->speculating(thread);
}

void Notes::resolve(Thread& thread, bool committed) {
  for (const Held& held : std::exchange(held_[thread.id], {})) {
    if (committed) take(thread, held.note, held.value, held.time);
  }
  if (!committed && witness_ != nullptr) witness_->rolledBack(thread);
}

void Notes::take(Thread& thread, uint64_t note, uint64_t value, Cycle time) {
  switch (note) {
    case HOST_NOTE_REQUEST:
      try {
        host_request request{};
        thread.copyIn(&request, value, sizeof request);
        answer(thread, request);
        thread.copyOut(value, &request, sizeof request);
      } catch (const SyscallError&) {
        throw GuestError("segmentation fault: a runtime's request names memory that is not mapped");
      }
      return;
    case HOST_NOTE_CAUSE:
      attribute(value / kLineBytes * kLineBytes, kLineBytes, value % kLineBytes, true);
      return;
    case HOST_NOTE_BEGUN:
      transactions_[thread.id] = {time, kNever};
      break;
    case HOST_NOTE_COMMITTING:
      transactions_[thread.id].committing = time;
      break;
    case HOST_NOTE_ACKNOWLEDGED:
    case HOST_NOTE_ABORTED:
      finish(thread, note == HOST_NOTE_ACKNOWLEDGED, time);
      break;
    case HOST_NOTE_OPENING:
      openingSince_ = {time, writes()};
      break;
    case HOST_NOTE_OPENED:
      opening_ = {time - openingSince_.cycles, writes() - openingSince_.writes};
      break;
    default:
      count(reported_[note - HOST_NOTE_STATS], value);
      return;
  }
  if (witness_ != nullptr) witness_->noted(thread, static_cast<host_note>(note));
}

uint64_t Notes::writes() const {
  uint64_t total = 0;
  for (const Cause cause : kCauses) total += stats_[statOf(cause)];
  return total;
}

void Notes::finish(Thread& thread, bool committed, Cycle time) {
  const Transaction transaction = std::exchange(transactions_[thread.id], {});
  if (!process_.timed) return;
  ++stats_[committed ? kTransactions : *Stat::all().at("aborts")];
  if (committed && transaction.committing <= time) {
    countCommitTime(stats_, time - transaction.committing);
  }
  Timeline* timeline = process_.machine.timeline();
  for (const auto& [what, since] :
       {std::pair("transaction", transaction.begun), {"commit", transaction.committing}}) {
    if (timeline == nullptr || since > time || !timeline->covers(since)) continue;
    timeline->add("core " + std::to_string(thread.core->id()), what, since, time);
  }
}

void Notes::count(Reported& reported, uint64_t value) {
  reported.latest = value;
  uint64_t& stat = stats_[*reported.stat];
  if (reported.keeps != Keeps::kSum) {
    stat = reported.keeps == Keeps::kPeak ? std::max(stat, value) : value;
  } else if (process_.timed) {
    stat += value;
  }
}

void Notes::carryOver() {
  for (Reported& reported : reported_) {
    if (reported.keeps != Keeps::kSum) count(reported, reported.latest);
  }
}

void Notes::answer(Thread& thread, host_request& request) {
  switch (request.question) {
    case HOST_ASK_PARAMETER:
      request.answer = parameter(textAt(thread, request.a));
      break;
    case HOST_ASK_FAULT: {
      const std::string name = textAt(thread, request.a);
      if (Fault::all().count(name) == 0) throw undeclared("fault", name);
      request.answer = name == fault_ ? 1 : 0;
      break;
    }
    case HOST_ASK_STAT:
      request.answer = noteOfStat(textAt(thread, request.a));
      break;
    case HOST_ASK_ATTRIBUTE:
      attribute(request.a, request.b, request.c, false);
      break;
    case HOST_ASK_ROLE:
      request.answer = witness_ != nullptr ? witness_->role() : HOST_RUN;
      break;
    case HOST_REFUSE:
      throw BadInput(textAt(thread, request.a));
    default:
      if (witness_ == nullptr || request.question > HOST_TELL_READ) {
        throw GuestError("the runtime asks an unknown question: rebuild the program");
      }
      witness_->asked(thread, request);
  }
}

uint64_t Notes::parameter(const std::string& name) const {
  const auto found = Parameter::all().find(name);
  if (found == Parameter::all().end()) throw undeclared("parameter", name);
  return settings_[*found->second] / (found->second->kind == Kind::kTime ? kNs : 1);
}

uint64_t Notes::noteOfStat(const std::string& name) {
  const auto declared = runtimeStats().find(name);
  if (declared == runtimeStats().end()) throw undeclared("stat", name);
  size_t index = 0;
  while (index < reported_.size() && reported_[index].stat->name != name) ++index;
  if (HOST_NOTE_STATS + index == HOST_NOTE_END) throw GuestError("the runtime has too many stats");
  if (index == reported_.size()) reported_.push_back({Stat::all().at(name), declared->second, 0});
  return HOST_NOTE_STATS + index;
}

void Notes::attribute(uint64_t start, uint64_t bytes, uint64_t cause, bool once) {
  if (cause >= kCauses.size()) throw GuestError("the runtime names an unknown cause of writes");
  if (causes_ == nullptr || (once && !process_.timed)) return;
  if (process_.kernel.objects.holds(start)) return;  // The kernel gives those their causes.
  for (uint64_t done = 0; done < bytes;) {
    const uint64_t part = std::min(bytes - done, kPageBytes - (start + done) % kPageBytes);
    const std::optional<GuestAddr> at = process_.kernel.paging.frameAt(start + done);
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
