#include "persist/undo/undo.h"

#include "persist/undo/variant.h"

namespace sspsim {
namespace {

// Each entry is a line of old bytes and a header line. The header's checksum lets the two be
// written at the same time.
constexpr uint64_t kEntryLines = 2;

LineData makeHeader(Line line, uint64_t section, const LineData& old) {
  LineData header{raw(line), section};
  header[2] = checksum(old.data(), kLineWords, checksum(header.data(), 2));
  return header;
}

const UndoVariant<Undo> kUndo{"undo",
                              "UNDO-LOG: hardware undo logging; a store waits for its log entry."};

}  // namespace

Undo::Undo(const Context& context)
    : Design(context), log_(context.settings), cores_(context.cores) {
  for (CoreId core = 0; core < context.cores; ++core) {
    cores_[core].section = context.nvram.readWord(log_.retired(core)) + 1;
  }
}

Admission Undo::firstStore(CoreId core, Line line) {
  Core& state = cores_[core];
  if (state.entry == Entry::kDurable) {
    state.entry = Entry::kNone;
    return Admission::kAdmitted;
  }
  if (state.entry == Entry::kNone) {
    if (state.entries == log_.lines / kEntryLines) return Admission::kOverflow;
    state.entry = Entry::kWriting;
    state.line = line;
    state.old = context_.host.peek(line);
    context_.host.sendToController(core, [this, core] { writeEntry(core); });
  }
  return Admission::kWait;
}

void Undo::commit(CoreId core, const std::vector<Line>& lines, Done done) {
  Core& state = cores_[core];
  state.done = std::move(done);
  if (context_.nvram.cachesAreDurable()) {
    context_.host.sendToController(core, state.join.add());
  } else {
    for (const Line line : lines) context_.flush(core, line, Copies::kKeep, state.join.add());
  }
  state.join.then([this, core] { retire(core); });
}

// Putting the old bytes back and committing them undoes whatever was evicted meanwhile.
void Undo::abort(CoreId core, const std::vector<Line>& lines, Done done) {
  for (size_t entry = 0; entry < lines.size(); ++entry) {
    const LineData old = context_.nvram.read(log_.at(core, entry * kEntryLines));
    context_.host.overwrite(core, lines[entry], old);
    context_.host.readNvram(log_.at(core, entry * kEntryLines), cores_[core].join.add());
  }
  commit(core, lines, std::move(done));
}

void Undo::writeEntry(CoreId core) {
  Core& state = cores_[core];
  const uint64_t entry = state.entries++;
  ++context_.stats[kUndoEntries];
  writeLog(log_.at(core, entry * kEntryLines), state.old, state.join.add());
  writeLog(log_.at(core, entry * kEntryLines + 1), makeHeader(state.line, state.section, state.old),
           state.join.add());
  state.join.then([this, core] {
    cores_[core].entry = Entry::kDurable;
    context_.host.wake(core);
  });
}

void Undo::retire(CoreId core) {
  Core& state = cores_[core];
  state.entries = 0;
  writeLog(log_.retired(core), {state.section++}, std::move(state.done));
}

void SeparateRecovery::rollBack(RecoveryIo& io, CoreId core, uint64_t open) const {
  for (uint64_t entry = 0; entry < log_.lines / kEntryLines; ++entry) {
    const LineData header = io.read(log_.at(core, entry * kEntryLines + 1));
    const LineData old = io.read(log_.at(core, entry * kEntryLines));
    const Line line{header[0]};
    if (header != makeHeader(line, open, old)) return;
    io.write(NvAddr{raw(line) * kLineBytes}, old);
  }
}

}  // namespace sspsim
