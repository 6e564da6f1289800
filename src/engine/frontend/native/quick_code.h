#pragma once

#include <vector>

#include "engine/frontend/native/block_cache.h"
#include "engine/frontend/native/quick_pages.h"
#include "engine/frontend/native/quick_translator.h"
#include "engine/frontend/native/store_log.h"

namespace sspsim::engine {

// The quick translations of the blocks that untimed code runs often, linked to each other. They
// hold for one version of the guest's code. No thread is ever suspended in them.
class QuickCode {
 public:
  // Of one stretch. It bounds the log.
  static constexpr uint64_t kMostInstructions = 1 << 16;

  QuickCode(const BlockCache& blocks, uint64_t version, uint64_t leastRuns);

  uint64_t version() const { return version_; }
  QuickPages& pages() { return pages_; }
  StoreLog& log() { return log_; }
  // Returns the code that starts a stretch at the block, or null if that has no translation yet.
  const uint8_t* start(const TranslatedBlock& block, uint64_t budget, QuickState& state);
  // The same for a stretch that has stopped, and goes on at the block.
  const uint8_t* resume(const TranslatedBlock& block, QuickState& state);

 private:
  struct Entry {
    uint64_t runs = 0;
    const uint8_t *checked = nullptr, *code = nullptr;
    std::vector<uint8_t*> waiting;  // The ends of jumps that are to lead here.
  };

  const uint8_t* codeOf(const TranslatedBlock& block);
  void translate(const TranslatedBlock& block);

  const BlockCache& blocks_;
  const uint64_t version_, leastRuns_;
  CodeBuffer buffer_;
  const uint8_t *const entry_, *const exit_;
  std::vector<const uint8_t*> jumps_;
  FlatMap<uint64_t, Entry> entries_;
  QuickPages pages_;
  StoreLog log_{kMostInstructions};
};

}  // namespace sspsim::engine
