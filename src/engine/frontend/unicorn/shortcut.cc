#include "engine/frontend/unicorn/shortcut.h"

#include "engine/os/threads/process.h"

namespace sspsim::engine {

__thread Thread* shortcutThread = nullptr;
__thread uint64_t longWayAddress = 0;

bool PageCache::fill(Entry& entry, uint64_t address, unsigned needed) {
  const auto found = space_.translate(address / kPageBytes * kPageBytes, needed);
  if (!found || inDoorbell(found->address) || raw(found->address) < space_.codeBytes()) {
    return false;
  }
  if (entry.bytes == nullptr) filled_.push_back(&entry);
  entry = {address / kPageBytes, found->address, space_.bytes(found->address), found->protection};
  return true;
}

// Until a block has run once, only Unicorn can say which instruction makes an access.
template <typename Word, bool kStore>
uint8_t* Thread::takeShortcut(uint64_t address, Word value) {
  if (accesses_ >= block_->accesses.size()) return nullptr;
  const PageCache::Entry* page =
      pages_.find(address, sizeof(Word), kStore ? PROT_WRITE : PROT_READ);
  if (page == nullptr) return nullptr;
  uint8_t* const bytes = page->bytes + address % kPageBytes;
  Access access{page->address + address % kPageBytes, {}, sizeof(Word)};
  if (access.split()) access.rest = access.address + access.firstBytes();

  shortcutUop_ = block_->accesses[accesses_++];
  if constexpr (kStore) {
    store(shortcutUop_, access, value);
    process_.changes += std::memcmp(bytes, &value, sizeof value) == 0 ? 0 : 1;
  } else if (process_.timed) {
    core->load(shortcutUop_, access);
  }
  shortcutUop_ = Block::kNoUop;
  return bytes;
}

namespace {

template <typename Word, bool kStore>
uint8_t* shortcut(uint64_t address, Word value) {
  uint8_t* bytes = nullptr;
  if (shortcutThread != nullptr) {
    bytes = Thread::guarded<&Thread::takeShortcut<Word, kStore>>(shortcutThread, address, value);
  }
  if (bytes == nullptr) longWayAddress = address;
  return bytes;
}

}  // namespace
}  // namespace sspsim::engine

// Unicorn's qemu/include/tcg/tcg.h declares these, and SConstruct lists them.
// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses)
#define SSPSIM_WRAP(Word, load, store)                                                           \
  extern "C" uint64_t __real_##load(void*, uint64_t, uint32_t, uintptr_t);                       \
  extern "C" uint64_t __wrap_##load(void* cpu, uint64_t address, uint32_t how, uintptr_t from) { \
    Word value = 0;                                                                              \
    const uint8_t* bytes = sspsim::engine::shortcut<Word, false>(address, value);                \
    if (bytes == nullptr) return __real_##load(cpu, address, how, from);                         \
    std::memcpy(&value, bytes, sizeof value);                                                    \
    return value;                                                                                \
  }                                                                                              \
  extern "C" void __real_##store(void*, uint64_t, Word, uint32_t, uintptr_t);                    \
  extern "C" void __wrap_##store(void* cpu, uint64_t address, Word value, uint32_t how,          \
                                 uintptr_t from) {                                               \
    uint8_t* bytes = sspsim::engine::shortcut<Word, true>(address, value);                       \
    if (bytes == nullptr) return __real_##store(cpu, address, value, how, from);                 \
    std::memcpy(bytes, &value, sizeof value);                                                    \
  }

SSPSIM_WRAP(uint8_t, helper_ret_ldub_mmu_x86_64, helper_ret_stb_mmu_x86_64)
SSPSIM_WRAP(uint16_t, helper_le_lduw_mmu_x86_64, helper_le_stw_mmu_x86_64)
SSPSIM_WRAP(uint32_t, helper_le_ldul_mmu_x86_64, helper_le_stl_mmu_x86_64)
SSPSIM_WRAP(uint64_t, helper_le_ldq_mmu_x86_64, helper_le_stq_mmu_x86_64)
// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses)
