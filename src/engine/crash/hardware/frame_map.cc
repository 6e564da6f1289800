#include "engine/crash/hardware/frame_map.h"

namespace sspsim::engine {

FrameMap::FrameMap(const Layout& layout, const LineStore& nvram, ShadowFrames shadows,
                   Oracle& oracle)
    : layout_(layout), oracle_(oracle), shadows_(std::move(shadows)) {
  layout.forEachEntry(nvram, [this](Page page, Frame frame) {
    homes_[page] = frame;
    pages_[frame] = page;
  });
  for (size_t slot = 0; slot < shadows_.size(); ++slot) slots_[shadows_[slot].shadow] = slot;
}

Frame FrameMap::homeOf(Page page) const {
  const Frame* frame = homes_.find(page);
  return frame != nullptr ? *frame : Frame{raw(page)};
}

std::optional<Page> FrameMap::pageAt(Frame frame) const {
  if (const Page* page = pages_.find(frame); page != nullptr && homeOf(*page) == frame)
    return *page;
  const Page same{raw(frame)};
  if (raw(frame) < layout_.heapPages && homeOf(same) == frame) return same;
  return std::nullopt;
}

void FrameMap::count(Frame frame, int owners) {
  if ((surplus_[frame] += owners) == 0) surplus_.erase(frame);
}

void FrameMap::suspect(std::optional<Page> page, uint64_t lines) {
  if (page) forEachBit(lines, [&](unsigned index) { oracle_.suspect(lineOf(*page, index)); });
}

void FrameMap::move(Page page, Frame frame) {
  if (homeOf(page) == frame) return;
  count(homeOf(page), -1);
  count(frame, 1);
  homes_[page] = frame;
  pages_[frame] = page;
  suspect(page, ~uint64_t{0});
}

// A page that moves is checked whole, so a shadow's lines can be named through the new mapping.
void FrameMap::update(const Overlay& state, const ShadowFrames& shadows,
                      const std::vector<NvAddr>& addresses) {
  for (const NvAddr address : addresses) {
    if (!layout_.inPageTable(address)) continue;
    const uint64_t first = (raw(address) - raw(layout_.pageTable)) / kWordBytes;
    for (unsigned word = 0; word < kLineWords; ++word) {
      const Page page{first + word};
      move(page, Layout::decodeEntry(page, state.peek(address)[word]));
    }
  }

  for (size_t slot = 0; slot < shadows.size(); ++slot) {
    const ShadowFrame &now = shadows[slot], &was = shadows_[slot];
    const bool sameFrames = now.home == was.home && now.shadow == was.shadow;
    if (sameFrames && now.bitmap == was.bitmap) continue;
    suspect(pageAt(was.home), sameFrames ? was.bitmap ^ now.bitmap : was.bitmap);
    if (!sameFrames) suspect(pageAt(now.home), now.bitmap);
    count(was.shadow, -1);
    count(now.shadow, 1);
    slots_[now.shadow] = slot;
    shadows_[slot] = now;
  }

  for (const NvAddr address : addresses) {
    const uint64_t bit = uint64_t{1} << raw(address) % kPageBytes / kLineBytes;
    suspect(pageAt(frameOf(address)), bit);
    if (const size_t* slot = slots_.find(frameOf(address))) {
      suspect(pageAt(shadows_[*slot].home), shadows_[*slot].bitmap & bit);
    }
  }
}

std::optional<std::string> FrameMap::misowned() const {
  if (surplus_.empty()) return std::nullopt;
  std::string what;
  surplus_.forEach([&](Frame frame, int surplus) {
    what += std::string(what.empty() ? "" : ", and ") + "frame " + hex(raw(frame)) +
            (surplus > 0 ? " has an owner too many" : " has no owner");
  });
  return what;
}

}  // namespace sspsim::engine
