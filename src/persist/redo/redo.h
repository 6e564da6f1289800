#pragma once

#include <deque>

#include "persist/design.h"
#include "persist/join.h"
#include "persist/redo/redo_log.h"

namespace sspsim {

// Hardware redo logging, after DHTM. Stores never wait for the log. A line is logged when it leaves
// the log buffer or the caches, or at commit; until then its stores coalesce. A commit waits for
// the entries and its record only. How the lines then get home is up to a subclass.
class Redo : public Design {
 public:
  explicit Redo(const Context& context);

  Admission firstStore(CoreId core, Line line) override;
  Gate plainStore(CoreId core, Line line) override;
  void commit(CoreId core, const std::vector<Line>& lines, Done done) override;
  void abort(CoreId core, const std::vector<Line>& lines, Done done) override;
  NvAddr fillSource(Line line, NvAddr cachedAs) const override;
  void evicted(Line line, NvAddr cachedAs, const LineData& data) override;
  bool drainsInPlace(Line line) const override { return open_.find(line) == nullptr; }

 protected:
  struct Entry {
    Line line;
    LineData data;
    bool logged;
  };

  // The log's format. A section has room for nine lines for each eight of its entries. These three
  // write an entry's bytes when its line leaves the buffer or the caches, the addresses of the
  // eight entries that end with `last`, and at commit whatever is left.
  virtual void logEntry(CoreId core, uint32_t entry);
  virtual void logAddresses(CoreId core, size_t last);
  virtual void logRest(CoreId core);
  // Writes a line of the open section's room. The commit record waits for it.
  void writeLog(CoreId core, uint64_t position, const LineData& data, Cause cause = Cause::kLog);
  // The line's entry, if an open section has it.
  const Entry* openEntry(Line line) const;

  // An open section's line goes to the log for the first time.
  virtual void firstLogged() {}
  // Commit `number` is durable. Each of its lines comes here, and reachedHome must follow.
  virtual void sendHome(CoreId core, uint64_t number, const Entry& entry, NvAddr inLog) = 0;
  // Under eADR a line is home as soon as it is dirty in the core's cache, so `home` runs at once.
  void writeHome(CoreId core, Line line, const LineData& data, Done home);
  void reachedHome(uint64_t number);
  // Whether the core's last commit is home. If not, the core is woken once it is.
  bool awaitHome(CoreId core);

  const std::vector<Entry>& entriesOf(CoreId core) const { return cores_[core].entries; }
  // From the oldest commit that is not home to the newest.
  uint64_t commitsUnderWay() const { return truncated_ + committed_.size() - home_; }

 private:
  struct Place {
    CoreId core;
    uint32_t entry;
  };
  struct Core {
    uint64_t tail = 0, start = 0;  // Of the ring's live part, and of the open section.
    std::vector<Entry> entries;
    uint64_t number = 0;
    bool awaitsHome = false;
    Join cleaned, written;
    Done done;
  };
  struct Committed {
    CoreId core;
    uint64_t end;
    std::vector<Line> lines;
    size_t notHome;
  };

  NvAddr addressOf(Place place) const;
  Committed& numbered(uint64_t number) { return committed_[number - truncated_ - 1]; }
  void writeEntry(Place place, const LineData& data);
  void finishEntries(CoreId core);
  void writeRecords();
  void recorded(CoreId core);
  void awaitTruncation(CoreId core);
  void truncate();
  void forget(uint64_t upTo);

  const RedoLog log_;
  const uint64_t bufferEntries_, truncateEvery_;
  std::vector<Core> cores_;
  FlatMap<Line, Place> open_;       // The lines of open sections.
  FlatMap<Line, uint64_t> logged_;  // The last commit to each line that recovery would replay.

  std::deque<CoreId> unrecorded_;    // Commits that wait for room in the ring of records.
  std::deque<Committed> committed_;  // Those numbered above `truncated_`.
  uint64_t truncated_, home_;        // All commits up to these numbers are truncated, or home.
  bool truncating_ = false;
  Waiters waiters_;
};

}  // namespace sspsim
