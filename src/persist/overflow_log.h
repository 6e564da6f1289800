// The undo log of sections that have outgrown their design. It grows down from the end of NVRAM
// into whatever the design leaves free. docs/reference/formats.md has the format.
#pragma once

#include <vector>

#include "persist/design.h"
#include "persist/join.h"

namespace sspsim {

class OverflowLog {
 public:
  struct Entry {
    Line line;
    LineData old;
    NvAddr at{};
  };

  // Make it after the design, which by then has said what it needs of NVRAM.
  explicit OverflowLog(const Context& context);

  // Starts the core's log with these entries. Both throw GuestError if NVRAM has no room.
  void open(CoreId core, std::vector<Entry> entries, Done durable);
  void append(CoreId core, Line line, const LineData& old, Done durable);
  // Once this is durable, recovery leaves the lines as they are.
  void retire(CoreId core, Done durable);
  // Oldest first.
  const std::vector<Entry>& entries(CoreId core) const { return cores_[core].entries; }

  static void recover(const RecoveredHeap& heap, const Layout& layout, RecoveryIo& io);

 private:
  struct Core {
    std::vector<Entry> entries;
    NvAddr next{};  // Taken ahead, since each entry names the place of the one after it.
    uint64_t serial = 0;
    Join join;
  };

  NvAddr takePlace(CoreId core);
  void setRoot(CoreId core, NvAddr first, Done durable);
  void write(CoreId core, size_t index, const Done& durable);

  const Context& context_;
  NvAddr lowest_;
  bool marked_;
  std::vector<NvAddr> free_;
  std::vector<Core> cores_;
};

}  // namespace sspsim
