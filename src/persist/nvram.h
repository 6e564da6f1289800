#pragma once

#include <deque>
#include <vector>

#include "persist/flat_map.h"
#include "persist/host.h"
#include "persist/line_store.h"
#include "persist/stats.h"

namespace sspsim {

enum class Domain : uint8_t { kMedia, kAdr, kEadr };

enum class Cause : uint8_t {
  kData,
  kLog,
  kJournal,
  kRelease,
  kConsolidation,
  kPageTable,
  kCheckpoint,
};

// A design's own cause, declared as a constant. Its writes count in nvram_writes.NAME. In all else,
// such as wear and planted faults, they are like those of the built-in cause `kind`.
class OwnCause {
 public:
  OwnCause(const std::string& name, Cause kind, std::string meaning);
  operator Cause() const { return cause_; }  // NOLINT(google-explicit-constructor)

 private:
  const Stat stat_;
  Cause cause_;
};

// Every cause, in the order of their numbers.
std::vector<Cause> allCauses();
const Stat& statOf(Cause cause);
std::string nameOf(Cause cause);
uint64_t totalWrites(const Stats& stats);
bool holdsHeapData(Cause cause);

// Hears each step of each write, so that it can tell what a power cut would leave.
class NvramObserver {
 public:
  virtual ~NvramObserver() = default;
  virtual void issued(WriteId id, NvAddr address, const LineData& data, Cause cause) = 0;
  virtual void durable(WriteId id) = 0;
  virtual void accepted(WriteId id) = 0;
};

// NVRAM's bytes and the persistence domain: the one place that says when a write is durable.
// A write is issued, accepted by the controller's queue, and completed by the array.
class Nvram {
 public:
  Nvram(Host& host, Domain domain, Stats& stats, LineStore contents);

  Domain domain() const { return domain_; }
  bool cachesAreDurable() const { return domain_ == Domain::kEadr; }
  bool idle() const { return writes_.empty(); }
  void observe(NvramObserver* observer) { observer_ = observer; }

  // What a read returns: it sees the writes that are still on their way.
  const LineData& read(NvAddr address) const;
  uint64_t readWord(NvAddr address) const { return read(lineStart(address))[wordOf(address)]; }

  // `line` is the heap line that the bytes belong to, if any.
  void write(NvAddr address, const LineData& data, Cause cause, Done durable = nullptr,
             Line line = kNoLine);
  void writeWord(NvAddr address, uint64_t word, Cause cause, Done durable);
  // For the overflow log, at NVRAM's end. Any write throws GuestError once the log meets the rest.
  void writeAtEnd(NvAddr address, const LineData& data, Done durable);
  // Waits for the writes of this heap line, to whichever address. With none, `done` runs at once.
  void whenDurable(Line line, Done done);

  // For the host.
  Cause causeOf(WriteId id) const { return writes_[id - first_].cause; }
  NvAddr targetOf(WriteId id) const { return writes_[id - first_].address; }
  Line heapLineOf(WriteId id) const { return writes_[id - first_].line; }
  void accepted(WriteId id);
  void completed(WriteId id);

  // What is durable. Changing it is formatting: untimed and uncounted.
  LineStore& array() { return array_; }

  // A planted fault: nobody waits for writes of this cause.
  void skipWaitsFor(Cause cause) { unawaited_ |= 1U << raw(cause); }

 private:
  struct Write {
    NvAddr address;
    LineData data;
    Line line;
    Done durable;
    Cause cause;
    bool completed;
  };
  struct Unfinished {
    unsigned writes = 0;
    std::vector<Done> waiters;
  };

  void issue(NvAddr address, const LineData& data, Cause cause, Done durable, Line line);
  void persist(WriteId id);
  void acknowledge(WriteId id);

  Host& host_;
  const Domain domain_;
  Stats& stats_;
  NvramObserver* observer_ = nullptr;
  unsigned unawaited_ = 0;
  NvAddr highest_{}, lowestAtEnd_{~uint64_t{0}};

  LineStore array_;
  std::deque<Write> writes_;  // From the oldest that has not completed, which is `first_`.
  WriteId first_ = 0;
  FlatMap<NvAddr, WriteId> newest_;  // Among those that are not durable.
  FlatMap<Line, Unfinished> unfinished_;
};

}  // namespace sspsim
