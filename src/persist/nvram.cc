#include "persist/nvram.h"

#include <algorithm>
#include <utility>

#include "persist/design.h"
#include "persist/errors.h"
#include "persist/registry.h"
#include "persist/wear.h"

namespace sspsim {
namespace {

const Stat kWrites[] = {
    {"nvram_writes.data", "lines", "Heap lines written by flushes, commits and evictions."},
    {"nvram_writes.log", "lines",
     "Log entries, commit records and truncations, those of the fall-back path included."},
    {"nvram_writes.journal", "lines", "Journal lines that carry a commit's records."},
    {"nvram_writes.release", "lines", "Journal lines that carry only consolidations' records."},
    {"nvram_writes.consolidation", "lines", "Lines copied to merge a page's two frames."},
    {"nvram_writes.page_table", "lines", "Page-table updates, after a shadow frame has won."},
    {"nvram_writes.checkpoint", "lines", "Persistent SSP cache lines and the journal's tail."},
};

constexpr size_t kBuiltInCauses = std::size(kWrites), kMostCauses = 64;

struct Declared {
  const Stat* stat;
  Cause kind;
};

std::vector<Declared>& ownCauses() {
  static std::vector<Declared> causes;
  return causes;
}

Cause kindOf(Cause cause) {
  return raw(cause) < kBuiltInCauses ? cause : ownCauses()[raw(cause) - kBuiltInCauses].kind;
}

}  // namespace

OwnCause::OwnCause(const std::string& name, Cause kind, std::string meaning)
    : stat_("nvram_writes." + name, "lines", std::move(meaning)), cause_(kindOf(kind)) {
  if (name == "total" || name.empty() || name.find('.') != std::string::npos) {
    declarationErrors() += "a cause of writes cannot be named '" + name + "'; ";
  } else if (kBuiltInCauses + ownCauses().size() == kMostCauses) {
    declarationErrors() += "there are too many causes of writes; ";
  } else {
    ownCauses().push_back({&stat_, cause_});
    cause_ = static_cast<Cause>(kBuiltInCauses + ownCauses().size() - 1);
  }
}

std::vector<Cause> allCauses() {
  std::vector<Cause> causes(kBuiltInCauses + ownCauses().size());
  for (size_t number = 0; number < causes.size(); ++number) {
    causes[number] = static_cast<Cause>(number);
  }
  return causes;
}

const Stat& statOf(Cause cause) {
  return raw(cause) < kBuiltInCauses ? kWrites[raw(cause)]
                                     : *ownCauses()[raw(cause) - kBuiltInCauses].stat;
}

bool holdsHeapData(Cause cause) {
  return kindOf(cause) == Cause::kData || kindOf(cause) == Cause::kConsolidation;
}

std::string nameOf(Cause cause) {
  const std::string& name = statOf(cause).name;
  return name.substr(name.find('.') + 1);
}

uint64_t totalWrites(const Stats& stats) {
  uint64_t total = 0;
  for (const Stat& cause : kWrites) total += stats[cause];
  for (const Declared& cause : ownCauses()) total += stats[*cause.stat];
  return total;
}

Nvram::Nvram(Host& host, Domain domain, Stats& stats, LineStore contents)
    : host_(host), domain_(domain), stats_(stats), array_(std::move(contents)) {}

const LineData& Nvram::read(NvAddr address) const {
  const WriteId* id = newest_.find(address);
  return id != nullptr ? writes_[*id - first_].data : array_.read(raw(address));
}

void Nvram::write(NvAddr address, const LineData& data, Cause cause, Done durable, Line line) {
  highest_ = std::max(highest_, address);
  issue(address, data, cause, std::move(durable), line);
}

void Nvram::writeAtEnd(NvAddr address, const LineData& data, Done durable) {
  lowestAtEnd_ = std::min(lowestAtEnd_, address);
  issue(address, data, Cause::kLog, std::move(durable), kNoLine);
}

void Nvram::issue(NvAddr address, const LineData& data, Cause cause, Done durable, Line line) {
  if (highest_ >= lowestAtEnd_) {
    throw GuestError("the overflow log and the design both write at " + hex(raw(address)) +
                     ": raise nvram.size, or have the design call Layout::requireRoom");
  }
  if ((unawaited_ >> raw(kindOf(cause)) & 1) != 0) {
    if (durable) host_.after(0, std::exchange(durable, nullptr));
    line = kNoLine;
  }
  const WriteId id = first_ + writes_.size();
  writes_.push_back({address, data, line, std::move(durable), cause, false});
  newest_[address] = id;
  if (line != kNoLine) ++unfinished_[line].writes;
  host_.trace(Topic::kWrite, kController, [&] {
    return nameOf(cause) + " write to " + hex(raw(address)) +
           (line != kNoLine ? ", of line " + guestAddress(line) : "");
  });
  if (observer_ != nullptr) observer_->issued(id, address, writes_.back().data, cause);
  // Under eADR the path from the caches drains too. Writers still wait to be accepted.
  if (domain_ == Domain::kEadr) persist(id);
  host_.writeNvram(address, id);
}

void Nvram::writeWord(NvAddr address, uint64_t word, Cause cause, Done durable) {
  LineData data = read(lineStart(address));
  data[wordOf(address)] = word;
  write(lineStart(address), data, cause, std::move(durable));
}

void Nvram::whenDurable(Line line, Done done) {
  if (Unfinished* unfinished = unfinished_.find(line)) {
    unfinished->waiters.push_back(std::move(done));
  } else {
    done();
  }
}

void Nvram::accepted(WriteId id) {
  const Write& write = writes_[id - first_];
  ++stats_[statOf(write.cause)];
  countWear(stats_, write.address, write.line != kNoLine || holdsHeapData(write.cause));
  if (domain_ == Domain::kAdr) persist(id);
  if (observer_ != nullptr) observer_->accepted(id);
  if (domain_ != Domain::kMedia) acknowledge(id);
}

void Nvram::completed(WriteId id) {
  if (domain_ == Domain::kMedia) {
    persist(id);
    acknowledge(id);
  }
  writes_[id - first_].completed = true;
  for (; !writes_.empty() && writes_.front().completed; ++first_) writes_.pop_front();
}

void Nvram::persist(WriteId id) {
  const Write& write = writes_[id - first_];
  array_.at(raw(write.address)) = write.data;
  if (*newest_.find(write.address) == id) newest_.erase(write.address);
  if (observer_ != nullptr) observer_->durable(id);
}

void Nvram::acknowledge(WriteId id) {
  Write& write = writes_[id - first_];
  std::vector<Done> waiters;
  if (write.line != kNoLine) {
    Unfinished& unfinished = *unfinished_.find(write.line);
    if (--unfinished.writes == 0) {
      waiters = std::move(unfinished.waiters);
      unfinished_.erase(write.line);
    }
  }
  if (write.durable) std::exchange(write.durable, nullptr)();
  for (const Done& waiter : waiters) waiter();
}

}  // namespace sspsim
