#pragma once

#include <array>
#include <memory>

#include "engine/frontend/guest_memory.h"
#include "engine/isa/decoder.h"
#include "persist/flat_map.h"

namespace sspsim::engine {

struct TranslatedBlock : Block {
  uint32_t translatedBytes = 0;  // What Unicorn takes it to be, which may run on past `end`.
  // The micro-op of each memory access, learnt on the first run unless they vary.
  std::vector<uint16_t> accesses{};
};

// The micro-ops of each block that Unicorn has run.
class BlockCache {
 public:
  explicit BlockCache(GuestMemory& memory) : memory_(memory) {}

  // Decodes on first use.
  TranslatedBlock& at(uint64_t pc, uint32_t size) {
    TranslatedBlock*& recent = recent_[pc % recent_.size()];
    if (recent == nullptr || recent->pc != pc || recent->translatedBytes != size) {
      recent = &find(pc, size);
    }
    return *recent;
  }

 private:
  [[gnu::noinline]] TranslatedBlock& find(uint64_t pc, uint32_t size) {
    std::unique_ptr<TranslatedBlock>& block = blocks_[pc << 16 | size];
    if (!block) {
      constexpr unsigned kLongestInstruction = 15;
      const GuestAddr code = memory_.translate(pc, PROT_EXEC).value().address;
      block = std::make_unique<TranslatedBlock>(TranslatedBlock{
          decoder_.decode(pc, memory_.bytes(code), size, size + kLongestInstruction), size});
      block->code = PhysAddr{raw(code)};
    }
    return *block;
  }

  GuestMemory& memory_;
  Decoder decoder_;
  FlatMap<uint64_t, std::unique_ptr<TranslatedBlock>> blocks_;
  std::array<TranslatedBlock*, 4096> recent_{};
};

}  // namespace sspsim::engine
