#pragma once

#include <array>
#include <deque>

#include "engine/frontend/guest_memory.h"
#include "engine/frontend/native/code_buffer.h"
#include "engine/frontend/native/context.h"
#include "engine/isa/decoder.h"
#include "persist/flat_map.h"

namespace sspsim::engine {

struct TranslatedBlock : Block {
  const uint8_t* host = nullptr;
  // The code version at which the guest's bytes were last found unchanged. It stays zero if a store
  // could change them, so they are then compared at each entry.
  uint64_t checkedAt = 0;
  bool mayBeRewritten = false, mayReadFlagsFirst = true;
  std::vector<uint8_t> bytes{};
  Refusal refusal{};  // Of its last instruction, if that is unsupported.
};

// The blocks that a process has run.
class BlockCache {
 public:
  explicit BlockCache(GuestMemory& memory);

  // Translates on first use, and again if the guest's code has changed. Throws PageFault.
  const TranslatedBlock& at(uint64_t pc) {
    TranslatedBlock*& recent = recent_[pc % recent_.size()];
    if (recent == nullptr || recent->pc != pc || recent->checkedAt != memory_.codeVersion()) {
      recent = &find(pc);
    }
    return *recent;
  }
  // Null unless it has been translated, and only a change of the code's version can change it.
  const TranslatedBlock* fixedAt(uint64_t pc) const {
    TranslatedBlock* const* known = byPc_.find(pc);
    return known != nullptr && (*known)->checkedAt == memory_.codeVersion() ? *known : nullptr;
  }
  Decoder::Decoded decodeAgain(const TranslatedBlock& block) const;
  const std::deque<TranslatedBlock>& all() const { return blocks_; }

 private:
  // The executable bytes from an address, in its page and the next.
  struct Source {
    Translation first;
    size_t firstBytes;
    std::optional<Translation> second{};
  };

  [[gnu::noinline]] TranslatedBlock& find(uint64_t pc);
  PhysAddr fetchedFrom(const Translation& code) const;
  bool isCurrent(const TranslatedBlock& block, Source source);
  TranslatedBlock& make(uint64_t pc, Source source);

  GuestMemory& memory_;
  const Decoder decoder_;
  CodeBuffer code_;
  // One that has been replaced stays, since a suspended thread or a core may still be in it.
  std::deque<TranslatedBlock> blocks_;
  std::deque<Site> sites_;
  FlatMap<uint64_t, TranslatedBlock*> byPc_;
  std::array<TranslatedBlock*, 16384> recent_{};
};

}  // namespace sspsim::engine
