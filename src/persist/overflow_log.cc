#include "persist/overflow_log.h"

#include <utility>

namespace sspsim {
namespace {

const Stat kEntries{"sections.fallback_lines", "lines",
                    "Lines whose old bytes went to the overflow log."};

constexpr uint64_t kEntryBytes = uint64_t{2} * kLineBytes;
constexpr unsigned kPlaceBits = 28;  // Enough for the largest NVRAM.

// A core's root is a word: the number of its latest log and, while that is open, its first place.
NvAddr rootOf(const Layout& layout, CoreId core) {
  return NvAddr{raw(layout.end) / kPageBytes * kPageBytes - (kMaxCores - core) * kWordBytes};
}

// Until it is there, the roots' bytes may be those of a design that fills NVRAM to its end.
constexpr LineData kMark{0x01474f4c50535300};  // "\0SSPLOG", then the version byte.
NvAddr markOf(const Layout& layout) { return NvAddr{raw(rootOf(layout, 0)) - kEntryBytes}; }

LineData makeHeader(Line line, CoreId core, uint64_t serial, NvAddr next, const LineData& old) {
  LineData header{raw(line), core, serial, raw(next)};
  header[4] = checksum(old.data(), kLineWords, checksum(header.data(), 4));
  return header;
}

}  // namespace

OverflowLog::OverflowLog(const Context& context)
    : context_(context),
      lowest_(markOf(context.layout)),
      marked_(context.nvram.read(lowest_) == kMark),
      cores_(context.cores) {}

NvAddr OverflowLog::takePlace(CoreId core) {
  if (!free_.empty()) {
    const NvAddr place = free_.back();
    free_.pop_back();
    return place;
  }
  const uint64_t floor = std::max(raw(context_.layout.designArea), context_.settings.nvramTaken());
  if (raw(lowest_) < floor + kEntryBytes) {
    throw GuestError("a section has written " + std::to_string(cores_[core].entries.size()) +
                     " lines, and the " +
                     std::to_string((raw(context_.layout.end) - floor) / kKiB) +
                     " KiB of free NVRAM cannot log more: raise nvram.size, or split the section");
  }
  return lowest_ = NvAddr{raw(lowest_) - kEntryBytes};
}

// The root goes first. Otherwise a cut could leave entries of a serial that is then used again.
void OverflowLog::open(CoreId core, std::vector<Entry> entries, Done durable) {
  Core& state = cores_[core];
  state.entries = std::move(entries);
  const NvAddr first = state.next = takePlace(core);
  for (Entry& entry : state.entries) entry.at = std::exchange(state.next, takePlace(core));

  state.serial = (context_.nvram.readWord(rootOf(context_.layout, core)) >> kPlaceBits) + 1;
  setRoot(core, first, state.join.add());
  if (!marked_) context_.nvram.writeAtEnd(markOf(context_.layout), kMark, state.join.add());
  for (const Entry& entry : state.entries) {
    context_.host.readNvram(NvAddr{raw(entry.line) * kLineBytes}, state.join.add());
  }
  state.join.then([this, core, durable = std::move(durable)] {
    Core& state = cores_[core];
    marked_ = true;
    for (size_t i = 0; i < state.entries.size(); ++i) write(core, i, state.join.add());
    state.join.then(durable);
  });
}

void OverflowLog::append(CoreId core, Line line, const LineData& old, Done durable) {
  Core& state = cores_[core];
  state.entries.push_back({line, old, std::exchange(state.next, takePlace(core))});
  context_.host.sendToController(core, [this, core, durable = std::move(durable)] {
    write(core, cores_[core].entries.size() - 1, durable);
  });
}

// The header's checksum lets the two lines go together.
void OverflowLog::write(CoreId core, size_t index, const Done& durable) {
  const Core& state = cores_[core];
  const Entry& entry = state.entries[index];
  const NvAddr next = index + 1 < state.entries.size() ? state.entries[index + 1].at : state.next;
  const auto both = std::make_shared<unsigned>(2);
  const Done one = [both, durable] {
    if (--*both == 0) durable();
  };
  ++context_.stats[kEntries];
  context_.nvram.writeAtEnd(entry.at, entry.old, one);
  context_.nvram.writeAtEnd(entry.at + kLineBytes,
                            makeHeader(entry.line, core, state.serial, next, entry.old), one);
}

void OverflowLog::setRoot(CoreId core, NvAddr first, Done durable) {
  const NvAddr root = rootOf(context_.layout, core);
  LineData roots = context_.nvram.read(lineStart(root));
  roots[wordOf(root)] = cores_[core].serial << kPlaceBits | raw(first) / kEntryBytes;
  context_.nvram.writeAtEnd(lineStart(root), roots, std::move(durable));
}

void OverflowLog::retire(CoreId core, Done durable) {
  setRoot(core, NvAddr{}, [this, core, durable = std::move(durable)] {
    Core& state = cores_[core];
    free_.push_back(state.next);
    for (; !state.entries.empty(); state.entries.pop_back()) {
      free_.push_back(state.entries.back().at);
    }
    durable();
  });
}

// Even a log with no whole entry is retired: a later write could mend its torn one.
void OverflowLog::recover(const RecoveredHeap& heap, const Layout& layout, RecoveryIo& io) {
  if (io.read(markOf(layout)) != kMark) return;
  std::vector<CoreId> open;
  for (CoreId core = 0; core < layout.cores; ++core) {
    const uint64_t root = io.readWord(rootOf(layout, core));
    NvAddr at{root % (uint64_t{1} << kPlaceBits) * kEntryBytes};
    if (at != NvAddr{}) open.push_back(core);
    std::vector<Entry> entries;
    while (at >= layout.designArea && at < markOf(layout)) {
      const LineData header = io.read(at + kLineBytes), old = io.read(at);
      if (header != makeHeader(Line{header[0]}, core, root >> kPlaceBits, NvAddr{header[3]}, old)) {
        break;
      }
      entries.push_back({Line{header[0]}, old});
      at = NvAddr{header[3]};
    }
    for (; !entries.empty(); entries.pop_back()) {
      io.write(heap.locate(entries.back().line), entries.back().old);
    }
  }
  if (open.empty()) return;
  io.barrier();
  for (const CoreId core : open) {
    const NvAddr root = rootOf(layout, core);
    io.writeWord(root, io.readWord(root) >> kPlaceBits << kPlaceBits);
  }
  io.barrier();
}

}  // namespace sspsim
