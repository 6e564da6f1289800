#pragma once

#include <array>
#include <deque>
#include <memory>

#include "engine/memory/link.h"
#include "engine/memory/range_cipher.h"

namespace sspsim::engine {

// Whether NVRAM is a CXL device that encrypts the ranges that it has keys for.
bool cxlEncrypts(const Settings& settings);
// Whether a read of what lies behind the link may cause a write there.
bool hasDirectory(const Settings& settings);
// How much of DRAM, at the top of the guest's frames, lies behind the link while the rest does not.
uint64_t cxlDramBytes(const Settings& settings);

// Builds the memories that the settings describe, and holds the buses and the link that they share.
class MemorySystem {
 public:
  MemorySystem(const Settings& settings, EventQueue& events, Stats& stats);

  // kDram or kNvram, with whatever lies between it and the last cache. Throws BadInput.
  std::unique_ptr<Memory> build(const MemoryKind& kind, const Settings& settings,
                                WriteListener* listener);
  // That part of DRAM, or null.
  std::unique_ptr<Memory> buildCxlDram(const Settings& settings);

  // The NVRAM addresses that the device has keys for.
  RangeCipher::Ranges keyed;

 private:
  std::unique_ptr<Memory> controller(const MemoryKind& kind, const Settings& settings,
                                     WriteListener* listener);
  std::unique_ptr<Memory> dram(const Settings& settings, Bus& first, WriteListener* listener);
  template <typename Make>
  std::unique_ptr<Memory> behindLink(const Settings& settings, WriteListener* listener, Make make);
  std::unique_ptr<Memory> beyondChip(const MemoryKind& kind, const Settings& settings,
                                     WriteListener* listener);

  EventQueue& events_;
  Stats& stats_;
  std::array<Bus, 3> buses_;
  std::deque<Bus> furtherChannels_;
  std::shared_ptr<Link> cxl_;
};

}  // namespace sspsim::engine
