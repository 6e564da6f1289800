#pragma once

#include <algorithm>
#include <cstring>
#include <map>

#include "engine/os/memory/address_space.h"

namespace sspsim::engine {

// A file whose shared mappings reach frames of DRAM, which it fills at their first use.
class CachedFile : public MappedFile {
 public:
  CachedFile(std::string name, AddressSpace& space) : MappedFile(std::move(name)), space_(space) {}
  ~CachedFile() override {
    for (const auto& [offset, frame] : frames_) space_.retire(frame);
  }

  GuestAddr sharedFrame(uint64_t offset) override {
    if (const auto found = frames_.find(offset); found != frames_.end()) return found->second;
    const GuestAddr frame = space_.takeFrame();
    readPage(offset, space_.bytes(frame));
    space_.wrote(frame, kPageBytes);
    return frames_[offset] = frame;
  }

 protected:
  // Calls visit(offset, bytes) for each cached page that holds part of the range.
  template <typename Visit>
  void forEachCached(uint64_t from, uint64_t to, Visit visit) {
    std::for_each(frames_.lower_bound(from / kPageBytes * kPageBytes), frames_.lower_bound(to),
                  [&](const auto& page) {
                    space_.willRead(page.second, kPageBytes);
                    visit(page.first, space_.bytes(page.second));
                  });
  }

  AddressSpace& space_;

 private:
  std::map<uint64_t, GuestAddr> frames_;
};

}  // namespace sspsim::engine
