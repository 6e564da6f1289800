#pragma once

#include "engine/frontend/executor.h"
#include "engine/frontend/unicorn/block_cache.h"
#include "engine/frontend/unicorn/cpu.h"
#include "engine/frontend/unicorn/page_cache.h"
#include "engine/frontend/unicorn/trap_sites.h"

namespace sspsim::engine {

struct FrontEnd::Shared {
  GuestMemory& memory;
  const bool bare, shortcuts;
  const TrapSites traps;
  BlockCache blocks;
};

// Turns Unicorn's callbacks into the client's. Unicorn calls before an access takes effect, and a
// page fault comes earlier still, from translation.
class UnicornExecutor final : public Executor {
 public:
  using BlockHook = void (*)(uc_struct*, uint64_t pc, uint32_t size, void* executor);

  UnicornExecutor(FrontEnd::Shared& shared, ExecutorClient& client, BlockHook blockHook);

  uint64_t pc() const override;
  uint64_t get(Register name) const override { return cpu_.get(name); }
  void set(Register name, uint64_t value) override { cpu_.set(name, value); }
  FloatState floats() const override { return cpu_.floats(); }
  void setFloats(const FloatState& state) override { cpu_.setFloats(state); }
  void resetFloats() override { cpu_.resetFloats(); }

  [[noreturn]] void run(uint64_t pc) override;
  const Block* block() const override { return block_; }
  void continueAt(uint64_t pc) override {
    leaving_ = true;
    nextPc_ = pc;
  }
  void retryInstruction() override;
  void checkpoint() override { cpu_.checkpoint(); }
  void rollBack() override { cpu_.rollBack(); }
  RegisterSnapshot snapshot() const override { return cpu_.snapshot(); }
  void markTranslationsStale() override { tlbStale_ = true; }
  bool translationsAreStale() const override { return tlbStale_; }
  void flushStaleTranslations() override;

  // The access path, which binding.h instantiates for the client's own class.
  template <typename Client>
  static void onBlock(uc_struct* /*uc*/, uint64_t pc, uint32_t size, void* executor) {
    UnicornExecutor& self = *static_cast<UnicornExecutor*>(executor);
    self.guarded([&] {
      self.block_ = &self.shared_.blocks.at(pc, size);
      self.accesses_ = 0;
      static_cast<Client&>(self.client_).enterBlock(*self.block_);
    });
  }
  // Reports an access, and returns where its bytes are. Returns null, having reported nothing, if
  // it must go through Unicorn's hooks.
  template <typename Client, typename Word, bool kStore>
  [[gnu::always_inline]] static uint8_t* shortcut(uint64_t address, Word value) {
    uint8_t* bytes = nullptr;
    if (UnicornExecutor* self = running_) {
      self->guarded([&] { bytes = self->takeShortcut<Client, Word, kStore>(address, value); });
    }
    if (bytes == nullptr) hookedAddress_ = address;
    return bytes;
  }

 private:
  // Every call from Unicorn goes through this, since no exception may pass Unicorn's frames.
  template <typename Call>
  [[gnu::always_inline]] void guarded(Call call) {
    try {
      call();
    } catch (...) {
      keepError();
    }
    if (leaving_) leave();
    running_ = ifShortcuts_;  // Other threads may have run meanwhile.
  }
  // Makes a hook of a member.
  template <auto kMember, typename... Arguments>
  static void call(void* executor, Arguments... arguments) {
    UnicornExecutor& self = *static_cast<UnicornExecutor*>(executor);
    self.guarded([&] { (self.*kMember)(arguments...); });
  }

  // Until a block has run once, only Unicorn can say which instruction makes an access.
  template <typename Client, typename Word, bool kStore>
  [[gnu::always_inline]] uint8_t* takeShortcut(uint64_t address, Word value) {
    if (accesses_ >= block_->accesses.size()) return nullptr;
    const PageCache::Entry* page =
        pages_.find(address, sizeof(Word), kStore ? PROT_WRITE : PROT_READ);
    if (page == nullptr) return nullptr;
    uint8_t* const bytes = page->bytes + address % kPageBytes;
    Access access{page->address + address % kPageBytes, {}, sizeof(Word)};
    if (access.split()) access.rest = access.address + access.firstBytes();

    shortcutUop_ = block_->accesses[accesses_++];
    if constexpr (kStore) {
      static_cast<Client&>(client_).store(shortcutUop_, access, value, bytes);
    } else {
      static_cast<Client&>(client_).load(shortcutUop_, access);
    }
    shortcutUop_ = Block::kNoUop;
    return bytes;
  }

  // For the exception that is being handled.
  void keepError();
  [[noreturn]] void leave();

  void installHooks();
  void installReportingHooks(BlockHook blockHook);
  void installBareHooks();
  void hookTrapsNear(uint64_t address);

  void onTranslate(uint64_t address, unsigned needed, Translation* entry);
  void onUnmapped(uint64_t address, unsigned needed) const;
  void onLoad(uint64_t address, unsigned size);
  void onStore(uint64_t address, unsigned size, uint64_t value);
  void onBareDoorbell(uint64_t address);
  void onTrapSite(uint64_t pc);
  void onSyscall() { client_.syscall(); }
  void onTimestamp(bool withCore);
  void onException(unsigned vector) { client_.raise(vector); }

  Access accessAt(GuestAddr address, unsigned size, unsigned needed);
  uint16_t uopOfAccess(bool store);
  uint64_t addressOf(const Operand& operand) const;

  // The executor whose code Unicorn is running, or null if every access must go through the hooks.
  [[gnu::tls_model("initial-exec")]] static inline thread_local UnicornExecutor* running_ = nullptr;
  // The virtual address of the latest access that went to the hooks. They give only the physical
  // one, and a frame may be mapped more than once.
  [[gnu::tls_model("initial-exec")]] static inline thread_local uint64_t hookedAddress_ = 0;

  FrontEnd::Shared& shared_;
  ExecutorClient& client_;
  UnicornExecutor* const ifShortcuts_;  // This, if it may take shortcuts.
  Cpu cpu_;

  TranslatedBlock* block_ = nullptr;
  size_t accesses_ = 0;                   // Made by this run of the block.
  uint16_t shortcutUop_ = Block::kNoUop;  // During a shortcut, when Unicorn's PC is behind.

  bool leaving_ = false;
  uint64_t nextPc_ = 0;
  std::exception_ptr error_;

  std::vector<bool> trapsHooked_;
  uint64_t faultingPage_ = 0;
  bool tlbStale_ = false;
  bool tlbTooSmall_ = false;  // Its flush is for the host's speed, so no shootdown waits for it.
  uint64_t translations_ = 0, growTlbAt_ = 1024;
  PageCache pages_;
};

}  // namespace sspsim::engine
