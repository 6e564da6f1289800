#pragma once

#include <functional>
#include <vector>

#include "engine/isa/decoder.h"

namespace sspsim::engine {

// Host code for a block of which the client need not hear. It keeps the guest's registers in the
// host's from block to block, finds its bytes through QuickPages, and calls nothing. Whatever it
// cannot do, it leaves to the block's other translation: it stops before that instruction.
struct QuickTranslation {
  // A jump's 32-bit distance, which ends at `end`. Until that is set, the code stops instead.
  struct Link {
    size_t end;
    uint64_t target;
  };
  // Indirect jumps go through a table of this many entries, by the low bits of their target.
  static constexpr uint32_t kJumps = 1 << 14;

  // It starts with the entry for indirect jumps, which checks that they were meant for it.
  std::vector<uint8_t> code;
  size_t entry = 0;  // For all others.
  std::vector<Link> links;
};

// `needsFlags` says whether the code at an address may read the flags that it is given.
QuickTranslation translateQuickly(const Decoder::Decoded& decoded,
                                  const std::function<bool(uint64_t)>& needsFlags);
bool mayReadFlagsFirst(const std::vector<Form>& forms);

// From the context to QuickState::start; and back, to Helpers::stopped.
std::vector<uint8_t> quickEntry();
std::vector<uint8_t> quickExit();

}  // namespace sspsim::engine
