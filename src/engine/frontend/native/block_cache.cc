#include "engine/frontend/native/block_cache.h"

#include <algorithm>

#include "engine/frontend/native/quick_translator.h"
#include "engine/frontend/native/translator.h"
#include "engine/isa/cpuid.h"
#include "engine/isa/faults.h"

namespace sspsim::engine {
namespace {

constexpr size_t kLongestBlock = kPageBytes - 32;

bool mayBeRewritten(const Translation& page) {
  return page.shared || (page.protection & PROT_WRITE) != 0;
}

}  // namespace

BlockCache::BlockCache(GuestMemory& memory) : memory_(memory), decoder_(hostHasV3()) {}

// The instruction caches hold no persistent lines, so code in NVRAM is timed as if it were in DRAM.
PhysAddr BlockCache::fetchedFrom(const Translation& code) const {
  const uint64_t address = raw(code.address);
  return PhysAddr{inDram(code.address) ? address : address % (memory_.dramBytes() / 2)};
}

TranslatedBlock& BlockCache::find(uint64_t pc) {
  const std::optional<Translation> first = memory_.translate(pc, PROT_EXEC);
  if (!first) throw PageFault(pc, PROT_EXEC);
  const Source source{*first, kPageBytes - pc % kPageBytes};
  TranslatedBlock* const* known = byPc_.find(pc);
  TranslatedBlock& block =
      known != nullptr && isCurrent(**known, source) ? **known : make(pc, source);
  if (!block.mayBeRewritten) block.checkedAt = memory_.codeVersion();
  return block;
}

bool BlockCache::isCurrent(const TranslatedBlock& block, Source source) {
  if (block.checkedAt == memory_.codeVersion()) return true;
  const auto matches = [&](const Translation& page, size_t from, size_t to) {
    return (block.mayBeRewritten || !mayBeRewritten(page)) &&
           std::memcmp(&block.bytes[from], memory_.bytes(page.address), to - from) == 0;
  };
  const size_t size = block.bytes.size();
  if (block.code != fetchedFrom(source.first) ||
      !matches(source.first, 0, std::min(size, source.firstBytes))) {
    return false;
  }
  if (size <= source.firstBytes) return true;
  source.second = memory_.translate(block.pc + source.firstBytes, PROT_EXEC);
  return source.second && matches(*source.second, source.firstBytes, size);
}

Decoder::Decoded BlockCache::decodeAgain(const TranslatedBlock& block) const {
  std::vector<uint8_t> bytes = block.bytes;
  bytes.resize(bytes.size() + Decoder::kLongestInstruction);
  return decoder_.decode(
      {block.pc, bytes.data(), block.bytes.size(), block.lastPc - block.pc + 1, false});
}

TranslatedBlock& BlockCache::make(uint64_t pc, Source source) {
  std::array<uint8_t, 2 * size_t{kPageBytes} + Decoder::kLongestInstruction> bytes{};
  std::copy_n(memory_.bytes(source.first.address), source.firstBytes, bytes.begin());
  Decoder::Code code{pc, bytes.data(), source.firstBytes,
                     std::min(source.firstBytes, kLongestBlock), mayBeRewritten(source.first)};
  source.second = memory_.translate(pc + source.firstBytes, PROT_EXEC);
  if (source.second) {
    std::copy_n(memory_.bytes(source.second->address), kPageBytes, &bytes[source.firstBytes]);
    code.size += kPageBytes;
    code.mayBeRewritten |= mayBeRewritten(*source.second);
    // A core fetches a block's lines from consecutive addresses.
    if (source.second->address == source.first.address + source.firstBytes) {
      code.starts = kLongestBlock;
    }
  }
  Decoder::Decoded decoded = decoder_.decode(code);
  if (decoded.forms.empty()) throw PageFault(pc + source.firstBytes, PROT_EXEC);

  const uint8_t* const host = code_.add(translate(decoded, sites_));
  TranslatedBlock& block = blocks_.emplace_back(TranslatedBlock{std::move(decoded.block), host});
  block.code = fetchedFrom(source.first);
  block.lastLine = PhysAddr{(raw(block.code) + (block.end - pc) - 1) / kLineBytes * kLineBytes};
  block.mayBeRewritten = code.mayBeRewritten;
  block.mayReadFlagsFirst = mayReadFlagsFirst(decoded.forms);
  // An invalid instruction has no length, and any of its bytes may make it a valid one.
  const bool invalid = decoded.forms.back().kind == Form::Kind::kInvalid;
  const size_t length = invalid ? block.lastPc + Decoder::kLongestInstruction - pc : block.end - pc;
  block.bytes.assign(bytes.begin(), bytes.begin() + std::min(length, code.size));
  block.refusal = decoded.forms.back().refusal;
  return *(byPc_[pc] = &block);
}

}  // namespace sspsim::engine
