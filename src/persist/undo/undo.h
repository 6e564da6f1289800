#pragma once

#include "persist/join.h"
#include "persist/undo/undo_log.h"

namespace sspsim {

// Hardware undo logging. A section's first store to a line waits until the old bytes are durable
// in its core's log. A commit flushes the new bytes in place and then retires the log.
class Undo : public Design {
 public:
  explicit Undo(const Context& context);

  Admission firstStore(CoreId core, Line line) override;
  void commit(CoreId core, const std::vector<Line>& lines, Done done) override;
  void abort(CoreId core, const std::vector<Line>& lines, Done done) override;

 protected:
  // Writes one line of the log: an entry's old bytes, its header, or the word that retires it.
  virtual void writeLog(NvAddr address, const LineData& data, Done durable) {
    context_.nvram.write(address, data, Cause::kLog, std::move(durable));
  }

 private:
  enum class Entry : uint8_t { kNone, kWriting, kDurable };
  struct Core {
    uint64_t section = 0;
    uint64_t entries = 0;
    Entry entry = Entry::kNone;  // That of the store at the head of the store queue.
    Line line{};
    LineData old{};
    Join join;
    Done done;
  };

  void writeEntry(CoreId core);
  void retire(CoreId core);

  const UndoLog log_;
  std::vector<Core> cores_;
};

class SeparateRecovery : public UndoRecovery {
 public:
  using UndoRecovery::UndoRecovery;

 protected:
  void rollBack(RecoveryIo& io, CoreId core, uint64_t open) const override;
};

}  // namespace sspsim
