// Recovery sees NVRAM's bytes and nothing else. It writes absolute values only, and retires its
// log last, so it can be cut short at any point and run again.
#pragma once

#include <memory>
#include <vector>

#include "persist/layout.h"

namespace sspsim {

class RecoveryIo {
 public:
  virtual ~RecoveryIo() = default;

  // Sees earlier writes. The reference lasts until the next write.
  virtual const LineData& read(NvAddr address) = 0;
  virtual void write(NvAddr address, const LineData& data) = 0;
  // Waits until the writes so far are durable. Between barriers they persist in any order.
  virtual void barrier() = 0;

  uint64_t readWord(NvAddr address) { return read(lineStart(address))[wordOf(address)]; }
  void writeWord(NvAddr address, uint64_t word);
};

// A frame that the design holds beside the page table's. The lines of `bitmap`, if any, of the
// page that is mapped to `home` are in `shadow`.
struct ShadowFrame {
  Frame home, shadow;
  uint64_t bitmap;
};
using ShadowFrames = std::vector<ShadowFrame>;

// One design's recovery, for one geometry.
class Recovery {
 public:
  virtual ~Recovery() = default;
  virtual ShadowFrames run(RecoveryIo& io) const = 0;
};

// Finds the logical heap in recovered NVRAM.
class RecoveredHeap {
 public:
  RecoveredHeap(const Layout& layout, RecoveryIo& io, ShadowFrames shadows);

  const ShadowFrames& shadows() const { return shadows_; }
  NvAddr locate(Line line) const;
  const LineData& read(Line line) const { return io_.read(locate(line)); }

 private:
  const Layout& layout_;
  RecoveryIo& io_;
  ShadowFrames shadows_;
  std::vector<ShadowFrame> split_;  // Those with a bitmap.
};

// The design's recovery, then the overflow log's, and then that of the guest's ssp_undo_log.
RecoveredHeap recoverHeap(const Recovery& design, const Layout& layout, RecoveryIo& io);

}  // namespace sspsim
