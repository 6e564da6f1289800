#include "engine/frontend/native/quick_code.h"

namespace sspsim::engine {
namespace {

// A translation costs as much as some thousands of runs, but one block that lacks it ends the
// stretches of all its neighbours.
constexpr unsigned kRunsBeforeTranslating = 100;

void link(uint8_t* end, const uint8_t* target) {
  const auto distance = static_cast<int32_t>(target - end);
  std::memcpy(end - sizeof distance, &distance, sizeof distance);
}

}  // namespace

QuickCode::QuickCode(const BlockCache& blocks, uint64_t version)
    : blocks_(blocks),
      version_(version),
      entry_(buffer_.add(quickEntry())),
      exit_(buffer_.add(quickExit())),
      jumps_(QuickTranslation::kJumps, exit_) {}

const uint8_t* QuickCode::start(const TranslatedBlock& block, uint64_t budget, QuickState& state) {
  if (block.mayBeRewritten || block.pauses) return nullptr;
  if (Entry& entry = entries_[block.pc]; entry.code == nullptr) {
    if (++entry.runs < kRunsBeforeTranslating) return nullptr;
    translate(block);
  }
  const Entry& entry = entries_[block.pc];
  jumps_[block.pc % jumps_.size()] = entry.checked;
  state = {
      static_cast<int64_t>(budget), log_.start(), pages_.data(), jumps_.data(), entry.code, exit_};
  return entry_;
}

const uint8_t* QuickCode::resume(uint64_t pc, QuickState& state) const {
  const Entry* entry = entries_.find(pc);
  if (entry == nullptr || entry->code == nullptr) return nullptr;
  state.start = entry->code;
  state.obstacle = 0;
  state.address = 0;
  return entry_;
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
