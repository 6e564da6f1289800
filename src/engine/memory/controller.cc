#include "engine/memory/controller.h"

#include <algorithm>
#include <utility>

#include "persist/errors.h"

namespace sspsim::engine {
namespace {

constexpr Cycle minus(Cycle from, Cycle taken) { return from - std::min(from, taken); }

}  // namespace

// A write that is quicker than the opening of a row for a read opens its own row that much sooner.
Controller::Controller(const MemoryKind& kind, const Settings& settings, EventQueue& events,
                       Bus& bus, Stats& stats, WriteListener* listener)
    : kind_(kind),
      events_(events),
      bus_(bus),
      stats_(stats),
      listener_(listener),
      rowsBytes_(settings[kind.rowSize] * settings[kind.banks]),
      interleave_(settings[kind.mapping] == 0 ? settings[kind.rowSize] : kLineBytes),
      writeQueue_(settings[kind.writeQueue]),
      latency_(kind, settings),
      clock_((latency_.burst + kClocksPerBurst / 2) / kClocksPerBurst),
      column_(latency_.rowHit - latency_.burst),
      opening_(latency_.read - latency_.rowHit),
      precharge_(opening_ / 2),
      writeColumn_(std::min(column_, minus(latency_.write, opening_ + latency_.burst) / 2)),
      recovery_(minus(latency_.write, opening_ + writeColumn_ + latency_.burst)),
      pipelined_(settings[kind.rowWrites] == 0),
      longestStreak_(settings[kind.rowHitStreak]),
      busyReads_(settings[kind.busyReads]),
      watermark_(settings[kind.writeWatermark]),
      shortWait_(settings[kind.writeBusWait] * latency_.burst),
      longestWait_(settings[kind.writeMaxWait] * latency_.burst),
      refresh_(kind, settings, precharge_, clock_),
      banks_(settings[kind.banks]),
      readQueue_(settings[kind.readQueue]) {
  if (settings[kind.rowSize] % kLineBytes != 0) {
    throw BadInput(kind.rowSize.name + " must be a whole number of 64 B lines");
  }
}

Cycle Controller::firstFree(Bank& bank, Cycle from, Cycle length) {
  while (true) {
    const Cycle free = bank.busy.firstGap(from, length);
    from = refresh_.after(free);
    if (from == free) return free;
  }
}

// Returns when the row can be read. After a refresh there is no other row to close first.
Cycle Controller::open(Bank& bank, uint64_t row, Cycle start) {
  ++stats_[kind_.rowOpenings];
  // Booked into a gap, it is over before the latest row is opened.
  if (start < bank.openings[0].start) return start + opening_;
  const bool closed = bank.refreshedAt <= start;
  if (closed || bank.refreshedAt == kNever) refresh_.bankOpened();
  bank.openings[0].end = std::min(bank.openings[0].end, start);
  std::copy_backward(bank.openings.begin(), bank.openings.end() - 1, bank.openings.end());
  bank.refreshedAt = refresh_.following(start);
  bank.openings[0] = {row, start, start + opening_ - (closed ? precharge_ : 0), bank.refreshedAt};
  return bank.openings[0].ready;
}

// The first burst from `from` that is free and not barred, and whose command, `lead` before it,
// meets no refresh.
Cycle Controller::busSlot(Cycle from, const Bus& barred, Cycle lead) {
  while (true) {
    const Cycle free = bus_.firstGap(from, latency_.burst);
    from = refresh_.after(barred.firstGap(free, latency_.burst) - lead) + lead;
    if (from == free) return free;
  }
}

// Returns when the line goes onto the bus.
Cycle Controller::readArray(Bank& bank, uint64_t row, Cycle start) {
  // A read joins its row for as long as that is open, and so passes older reads of other rows.
  // The row buffer serves it even while the array is busy with this row's writes.
  start = refresh_.after(start);
  const auto hit =
      std::find_if(bank.openings.rbegin(), bank.openings.rend(),
                   [&](const Opening& stay) { return stay.row == row && start < stay.end; });
  Cycle held = 0, ready = 0, until = 0;
  if (hit != bank.openings.rend()) {
    ++stats_[kind_.rowHits];
    held = ready = std::max(start, hit->ready);
  } else {
    held = firstFree(bank, start, latency_.read);
    ready = open(bank, row, held);
    until = ready + latency_.rowHit;
  }
  // Behind a backlog, it leaves room for a whole number of the lines that will pass it.
  Cycle wanted = ready + column_;
  const Cycle unhindered = start + opening_ + column_;
  if (wanted > unhindered && readQueue_.holds(busyReads_, start)) {
    const Cycle front = busSlot(unhindered, noReads_, column_);
    if (wanted > front) {
      wanted += (latency_.burst - (wanted - front) % latency_.burst) % latency_.burst;
    }
  }
  const Cycle onBus = busSlot(wanted, noReads_, column_);
  bank.busy.book(held, std::max(until, onBus - column_ + latency_.burst));
  noWrites_.book(minus(onBus, column_ + clock_), onBus + latency_.burst + clock_);
  return onBus;
}

Cycle Controller::read(uint64_t address, Cycle arrival) {
  Bank& bank = bankOf(address);
  Cycle& entry = readQueue_.take();
  const Cycle start = std::max(arrival, entry);
  if (std::any_of(bank.queued.begin(), bank.queued.end(),
                  [address](const Write& write) { return write.address == address; })) {
    entry = start + latency_.burst;  // The write queue has the bytes.
  } else {
    if (bank.claimed) startWrite(bank, bank.queued.begin(), bankFree(bank, events_.now()));
    const Cycle onBus = readArray(bank, rowOf(address), start);
    entry = onBus + latency_.burst;
    bus_.book(onBus, entry);
  }
  ++stats_[kind_.reads];
  stats_[kind_.readCycles] += entry - arrival;
  return entry;
}

void Controller::write(uint64_t address, WriteId id) {
  stats_[kind_.queueFull] += held_ + arrived_.size() >= writeQueue_ ? 1 : 0;
  arrived_.push_back({address, id, 0});
  scheduleAccept();
}

void Controller::scheduleAccept() {
  if (accepting_ || arrived_.empty() || held_ == writeQueue_) return;
  accepting_ = true;
  events_.at(events_.now(), [this] { accept(); });
}

void Controller::accept() {
  while (!arrived_.empty() && held_ < writeQueue_) {
    Write write = arrived_.front();
    arrived_.pop_front();
    ++held_;
    ++waiting_;
    write.accepted = events_.now();
    Bank& bank = bankOf(write.address);
    bank.queued.push_back(write);
    if (listener_ != nullptr) listener_->accepted(write.id);
    startWrites(bank);
  }
  accepting_ = false;
}

bool Controller::inOpenRow(const Bank& bank, const Write& write, Cycle time) const {
  const Opening& latest = bank.openings[0];
  return rowOf(write.address) == latest.row && latest.start <= time && time < latest.end;
}

// Writes to the row that is being written join it a burst apart, and share its time in the array.
Controller::Pending Controller::rowHitWrite(Bank& bank, Cycle time) const {
  if (!pipelined_ || time >= bank.writesEnd || bank.streak >= longestStreak_) {
    return bank.queued.end();
  }
  return std::find_if(bank.queued.begin(), bank.queued.end(),
                      [&](const Write& write) { return inOpenRow(bank, write, time); });
}

Cycle Controller::bankFree(Bank& bank, Cycle from) {
  return firstFree(bank, std::max(from, pipelined_ ? bank.writesEnd : bank.lastCompletion),
                   latency_.write);
}

// A write starts once its bank is free and reads leave it the bus. Otherwise writes gather, until
// they reach the watermark or one has waited too long.
void Controller::startWrites(Bank& bank) {
  const Cycle now = events_.now();
  while (!bank.queued.empty()) {
    auto next = rowHitWrite(bank, now);
    if (next == bank.queued.end()) {
      next = bank.queued.begin();
      if (const Cycle free = bankFree(bank, now); free > now) {
        wakeAt(bank, free);
        return;
      }
    }
    const Cycle wanted =
        (inOpenRow(bank, *next, now) ? std::max(now, bank.openings[0].ready) : now + opening_) +
        writeColumn_;
    const Cycle wait = noWrites_.firstGap(wanted, latency_.burst) - wanted;
    const bool gathering = readQueue_.holds(busyReads_, now);
    if (wait > shortWait_ || gathering) {
      bank.claimed = !gathering;
      wakeAt(bank, now + (gathering ? std::max(wait, latency_.rowHit) : wait));
      if (100 * waiting_ >= watermark_ * writeQueue_ || now - next->accepted >= longestWait_) {
        drain();
      }
      return;
    }
    startWrite(bank, next, now);
  }
}

// Books writes one behind the other after the reads, so that the bus turns round once for them all.
void Controller::drain() {
  const Cycle lead = opening_ + writeColumn_;
  Cycle slot = noWrites_.firstGap(events_.now() + lead, waiting_ * latency_.burst);
  for (bool booked = true; std::exchange(booked, false);) {
    for (Bank& bank : banks_) {
      const Cycle start = slot - lead;
      if (bank.queued.empty() || bankFree(bank, start) != start) continue;
      for (auto next = bank.queued.begin(); next != bank.queued.end();
           next = rowHitWrite(bank, start)) {
        startWrite(bank, next, start);
      }
      slot = std::max(slot + latency_.burst, bank.columnFree);
      booked = true;
    }
  }
}

// A write that finds its row open frees the bank sooner, but is no sooner complete.
void Controller::startWrite(Bank& bank, Pending write, Cycle time) {
  const uint64_t address = write->address;
  bank.claimed = false;
  bank.streak = time < bank.writesEnd ? bank.streak + (write != bank.queued.begin() ? 1 : 0) : 0;
  const Cycle opened =
      inOpenRow(bank, *write, time) ? bank.openings[0].ready : open(bank, rowOf(address), time);
  const Cycle ready = std::clamp(opened, time, time + latency_.write - latency_.burst);
  const Cycle onBus =
      busSlot(std::max(ready + writeColumn_, bank.columnFree), noWrites_, writeColumn_);
  bank.columnFree = onBus + latency_.burst;
  bus_.book(onBus, bank.columnFree);
  noReads_.book(minus(onBus, clock_), bank.columnFree + clock_ + column_);
  bank.writesEnd = bank.columnFree + recovery_;
  bank.busy.book(time, bank.writesEnd);
  bank.lastCompletion = std::max({bank.lastCompletion, bank.writesEnd, time + latency_.write});
  if (listener_ != nullptr) {
    listener_->started(write->id, &bank - banks_.data(), time, bank.lastCompletion);
  }

  const auto merged = [address](const Write& other) { return other.address == address; };
  std::copy_if(write, bank.queued.end(), std::back_inserter(bank.writing), merged);
  const auto kept = std::remove_if(write, bank.queued.end(), merged);
  for (auto count = bank.queued.end() - kept; count > 0; --count) {
    events_.at(bank.lastCompletion, [this, &bank] { completeWrite(bank); });
  }
  waiting_ -= bank.queued.end() - kept;
  bank.queued.erase(kept, bank.queued.end());
  ++stats_[kind_.arrayWrites];
}

void Controller::wakeAt(Bank& bank, Cycle time) {
  if (bank.wakeAt <= time) return;
  bank.wakeAt = time;
  events_.at(time, [this, &bank] {
    if (bank.wakeAt <= events_.now()) bank.wakeAt = kNever;
    startWrites(bank);
  });
}

void Controller::completeWrite(Bank& bank) {
  const Write write = bank.writing.front();
  bank.writing.pop_front();
  --held_;
  stats_[kind_.writeCycles] += events_.now() - write.accepted;
  scheduleAccept();
  if (listener_ != nullptr) listener_->completed(write.id);
}

}  // namespace sspsim::engine
