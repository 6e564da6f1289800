#include "engine/machine/ledger.h"

namespace sspsim::engine {
namespace {

Origin originOf(CoreId core, uint32_t block) { return Origin{block * kMaxCores + core}; }
CoreId coreOf(Origin origin) { return raw(origin) % kMaxCores; }
uint32_t blockOf(Origin origin) { return raw(origin) / kMaxCores; }

}  // namespace

Ledger::Ledger(const Stats& stats, EventQueue& events, unsigned cores, Cycle interval,
               ChargedFor chargedFor)
    : stats_(stats),
      events_(events),
      chargedFor_(std::move(chargedFor)),
      width_(Stat::all().size()),
      seen_(width_),
      accounts_{std::vector<Row>(cores, seen_), {}},
      kept_(accounts_),
      keptTotals_(width_),
      clocks_(cores),
      interval_(interval),
      intervals_(interval) {
  events.watchOrigins(*this);
}

void Ledger::add(Origin origin, size_t stat, uint64_t count) {
  if (blockOf(origin) >= accounts_.blocks.size()) accounts_.blocks.resize(blockOf(origin) + 1);
  accounts_.cores[coreOf(origin)][stat] += count;
  accounts_.blocks[blockOf(origin)][stat] += count;
}

void Ledger::leaving(Origin origin) {
  if (!counting_) return;
  const uint64_t* const counts = stats_.byIndex().data();
  for (size_t stat = 0; stat < width_; ++stat) {
    if (counts[stat] == seen_[stat]) continue;
    add(origin, stat, counts[stat] - seen_[stat]);
    seen_[stat] = counts[stat];
  }
  intervals_.advance(stats_[kCycles] + events_.now() - std::min(events_.now(), start_), stats_);
}

void Ledger::chargeTime(CoreId core, Cycle retired) {
  Clock& clock = clocks_[core];
  if (retired <= clock.charged) return;
  add(originOf(core, clock.block), kCycles.index, retired - std::exchange(clock.charged, retired));
}

void Ledger::enter(CoreId core, uint64_t pc, Cycle retired) {
  chargeTime(core, retired);
  pc = chargedFor_(core, pc);
  uint32_t& block = blocks_[pc];
  if (block == 0) {
    block = addresses_.size();
    addresses_.push_back(pc);
  }
  clocks_[core].block = block;
  if (events_.origin() == originOf(core, block)) flush();  // A loop of one block takes time too.
  events_.setOrigin(originOf(core, block));
}

void Ledger::resume(CoreId core, Cycle from, Cycle to) {
  chargeTime(core, from);
  clocks_[core] = {std::max(to, clocks_[core].charged), blockOf(events_.origin())};
  events_.setOrigin(originOf(core, clocks_[core].block));
}

void Ledger::issued(WriteId id, Line line) {
  const Origin* storer = line != kNoLine ? storers_.find(line) : nullptr;
  writes_[id] = {events_.origin(), storer != nullptr ? *storer : events_.origin()};
}

void Ledger::accepted(WriteId id, Nvram& nvram) {
  const Origin before = events_.origin();
  const Write write = writes_[id];
  const size_t cause = statOf(nvram.causeOf(id)).index;
  events_.setOrigin(write.issuer);
  add(write.issuer, cause, -uint64_t{1});  // It is about to be charged for the write.
  add(write.storer, cause, 1);
  nvram.accepted(id);
  events_.setOrigin(before);
}

void Ledger::completed(WriteId id, Nvram& nvram) {
  const Origin before = events_.origin();
  events_.setOrigin(writes_[id].issuer);
  writes_.erase(id);
  nvram.completed(id);
  events_.setOrigin(before);
}

void Ledger::restart(Cycle start) {
  start_ = start;
  counting_ = true;
  accounts_ = kept_;
  std::copy_n(stats_.byIndex().begin(), width_, seen_.begin());
  for (Clock& clock : clocks_) clock.charged = start;
  intervals_.rewind(stats_[kCycles]);
  if (stats_[kCycles] == 0) intervals_ = Intervals(interval_);
}

void Ledger::keep() {
  counting_ = false;
  kept_ = accounts_;
  std::copy_n(stats_.byIndex().begin(), width_, keptTotals_.begin());
  intervals_.advance(stats_[kCycles], stats_);
  intervals_.rewind(stats_[kCycles]);
}

Ledger::Counts Ledger::named(const std::function<uint64_t(size_t)>& countOf) const {
  Counts counts;
  for (const auto& [name, stat] : Stat::all()) {
    if (!stats_.isPeak(*stat) && countOf(stat->index) != 0) counts[name] = countOf(stat->index);
  }
  return counts;
}

Ledger::Shares Ledger::shares() const {
  Shares shares;
  for (const Row& core : kept_.cores) {
    shares.cores.push_back(named([&](size_t stat) { return core[stat]; }));
  }
  for (size_t block = 0; block < kept_.blocks.size(); ++block) {
    Row row(width_);
    kept_.blocks[block].forEach([&](size_t stat, uint64_t count) { row[stat] = count; });
    const Counts counts = named([&](size_t stat) { return row[stat]; });
    if (!counts.empty()) shares.blocks[addresses_[block]] = counts;
  }
  shares.interval = intervals_.step();
  const std::vector<Row>& totals = intervals_.totals();
  Row before(width_);
  for (size_t index = 0; interval_ != 0 && index <= totals.size(); ++index) {
    Row after = index < totals.size() ? totals[index] : keptTotals_;
    if (index < totals.size()) after[kCycles.index] = (index + 1) * intervals_.step();
    shares.intervals.push_back(named([&](size_t stat) { return after[stat] - before[stat]; }));
    before = std::move(after);
  }
  return shares;
}

}  // namespace sspsim::engine
