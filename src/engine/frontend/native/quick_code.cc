#include "engine/frontend/native/quick_code.h"

namespace sspsim::engine {
namespace {

void link(uint8_t* end, const uint8_t* target) {
  const auto distance = static_cast<int32_t>(target - end);
  std::memcpy(end - sizeof distance, &distance, sizeof distance);
}

}  // namespace

QuickCode::QuickCode(const BlockCache& blocks, uint64_t version, uint64_t leastRuns)
    : blocks_(blocks),
      version_(version),
      leastRuns_(leastRuns),
      entry_(buffer_.add(quickEntry())),
      exit_(buffer_.add(quickExit())),
      jumps_(QuickTranslation::kJumps, exit_) {}

const uint8_t* QuickCode::start(const TranslatedBlock& block, uint64_t budget, QuickState& state) {
  const uint8_t* const code = codeOf(block);
  if (code == nullptr) return nullptr;
  state = {static_cast<int64_t>(budget), log_.start(), pages_.data(), jumps_.data(), code, exit_};
  return entry_;
}

const uint8_t* QuickCode::resume(const TranslatedBlock& block, QuickState& state) {
  state.start = codeOf(block);
  if (state.start == nullptr) return nullptr;
  state.obstacle = 0;
  state.address = 0;
  return entry_;
}

const uint8_t* QuickCode::codeOf(const TranslatedBlock& block) {
  if (block.mayBeRewritten || block.pauses) return nullptr;
  if (Entry& entry = entries_[block.pc]; entry.code == nullptr) {
    if (++entry.runs < leastRuns_) return nullptr;
    translate(block);
  }
  const Entry& entry = entries_[block.pc];
  jumps_[block.pc % jumps_.size()] = entry.checked;
  return entry.code;
}

void QuickCode::translate(const TranslatedBlock& block) {
  const QuickTranslation made = translateQuickly(blocks_.decodeAgain(block), [this](uint64_t pc) {
    const TranslatedBlock* next = blocks_.fixedAt(pc);
    return next == nullptr || next->mayReadFlagsFirst;
  });
  uint8_t* const code = buffer_.add(made.code);
  Entry& entry = entries_[block.pc];
  entry.checked = code;
  entry.code = code + made.entry;
  for (uint8_t* end : std::exchange(entry.waiting, {})) link(end, entry.code);
  for (const auto& [end, target] : made.links) {
    if (Entry& next = entries_[target]; next.code != nullptr) {
      link(code + end, next.code);
    } else {
      next.waiting.push_back(code + end);
    }
  }
}

}  // namespace sspsim::engine
