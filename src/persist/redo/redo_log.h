#pragma once

#include "persist/recovery.h"

namespace sspsim {

extern const Parameter kRedoLogSize, kRedoCommitRecords;

// Where the redo log lives. Each core has a ring of lines, which a section fills with one line of
// eight addresses, those eight lines of data, and so on. Commits are numbered across all cores and
// recorded in one more ring; a single word says up to which number they have all reached home.
class RedoLog {
 public:
  struct Commit {
    uint64_t number, core, start, entries;
  };

  explicit RedoLog(const Settings& settings)
      : cores(settings[kCores]),
        ringLines(settings[kRedoLogSize] / kLineBytes),
        commitRecords(settings[kRedoCommitRecords]),
        truncated(Layout(settings).designArea),
        rings_(truncated + roundUp((1 + commitRecords) * kLineBytes, kPageBytes)) {
    Layout(settings).requireRoom(at(cores, 0), kRedoLogSize.name);
  }

  // Positions in a core's ring, from a section's start.
  static uint64_t addressPosition(uint64_t entry) { return entry / kLineWords * (kLineWords + 1); }
  static uint64_t dataPosition(uint64_t entry) {
    return addressPosition(entry) + 1 + entry % kLineWords;
  }

  NvAddr at(CoreId core, uint64_t position) const {
    return Layout::logOf(rings_, core, ringLines * kLineBytes) + position % ringLines * kLineBytes;
  }
  NvAddr recordOf(uint64_t number) const {
    return truncated + (1 + number % commitRecords) * kLineBytes;
  }

  static LineData encode(const Commit& commit) {
    LineData record{commit.number, commit.core, commit.start, commit.entries};
    record[4] = checksum(record.data(), 4);
    return record;
  }

  const unsigned cores;
  const uint64_t ringLines, commitRecords;
  const NvAddr truncated;

 private:
  const NvAddr rings_;
};

class RedoRecovery : public Recovery {
 public:
  explicit RedoRecovery(const Settings& settings) : log_(settings), layout_(settings) {}
  ShadowFrames run(RecoveryIo& io) const override;

 protected:
  virtual void replay(RecoveryIo& io, const RedoLog::Commit& commit) const;

  const RedoLog log_;
  const Layout layout_;
};

}  // namespace sspsim
