#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/crash/hardware/oracle.h"
#include "persist/recovery.h"

namespace sspsim::engine {

// Which page or slot holds each frame, carried from one recovered state to the next. It tells the
// oracle which heap lines a change of bytes or of mapping can have touched.
class FrameMap {
 public:
  FrameMap(const Layout& layout, const LineStore& nvram, ShadowFrames shadows, Oracle& oracle);

  // Moves to a state that differs from the last at most at `addresses` and in its shadows.
  void update(const Overlay& state, const ShadowFrames& shadows,
              const std::vector<NvAddr>& addresses);
  // A frame with two owners or none, if there is one.
  std::optional<std::string> misowned() const;

 private:
  Frame homeOf(Page page) const;
  std::optional<Page> pageAt(Frame frame) const;
  void move(Page page, Frame frame);
  void count(Frame frame, int owners);
  void suspect(std::optional<Page> page, uint64_t lines);

  const Layout& layout_;
  Oracle& oracle_;
  FlatMap<Page, Frame> homes_;  // Of the pages that have moved.
  FlatMap<Frame, Page> pages_;  // Who moved there last.
  ShadowFrames shadows_;
  FlatMap<Frame, size_t> slots_;  // Likewise, for shadows.
  FlatMap<Frame, int> surplus_;   // Owners beyond those that a frame began with, unless zero.
};

}  // namespace sspsim::engine
