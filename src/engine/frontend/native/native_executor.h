#pragma once

#include <algorithm>
#include <cstring>

#include "engine/frontend/native/data_path.h"
#include "engine/frontend/native/quick_code.h"

namespace sspsim::engine {

struct FrontEnd::Shared {
  GuestMemory& memory;
  const IsaLevel level;
  const bool shortcuts;
  const uint64_t quickAfter;
  BlockCache blocks;
  std::unique_ptr<QuickCode> quick{};
};

// Runs a thread's translated blocks on the host's processor, and turns their calls into the
// client's.
class NativeExecutor final : public Executor {
 public:
  NativeExecutor(FrontEnd::Shared& shared, ExecutorClient& client, const Helpers& helpers);

  template <typename Client>
  static Helpers helpersFor() {
    return {enter<Client>,
            {open<Client, 1>, open<Client, 2>, open<Client, 4>, open<Client, 8>, open<Client, 16>,
             open<Client, 32>, openAny},
            {close<Client, 1>, close<Client, 2>, close<Client, 4>, close<Client, 8>,
             close<Client, 16>, close<Client, 32>, closeAny},
            special,
            stopped};
  }

  uint64_t pc() const override { return site_->pc; }
  uint64_t get(Register name) const override { return context_.cpu.get(name); }
  void set(Register name, uint64_t value) override { context_.cpu.set(name, value); }
  FloatState floats() const override { return context_.cpu.floats(); }
  void setFloats(const FloatState& state) override { context_.cpu.setFloats(state); }
  void resetFloats() override { context_.cpu.resetFloats(); }

  [[noreturn]] void run(uint64_t pc) override;
  const Block* block() const override { return block_; }
  void continueAt(uint64_t pc) override {
    leaving_ = true;
    nextPc_ = pc;
  }
  uint64_t nextPc() const override { return leaving_ ? nextPc_ : site_->next; }
  void checkpoint() override { checkpoint_ = context_.cpu; }
  void rollBack() override { context_.cpu = checkpoint_; }
  RegisterSnapshot snapshot() const override { return context_.cpu.snapshot(); }
  void markTranslationsStale() override;
  bool translationsAreStale() const override { return stale_; }
  void flushStaleTranslations() override;

 private:
  // Every call from translated code goes through this, since no exception may pass that.
  template <typename Call>
  [[gnu::always_inline]] void guarded(const Site* site, Call call) {
    site_ = site;
    try {
      call();
    } catch (...) {
      keepError();
    }
    if (leaving_) leave();
  }

  template <typename Client>
  static const uint8_t* enter(NativeExecutor* self, uint64_t pc, const Site* /*site*/) {
    auto& client = static_cast<Client&>(self->client_);
    const uint8_t* code = nullptr;
    self->start_.pc = pc;
    self->guarded(&self->start_, [&] {
      self->block_ = &self->shared_.blocks.at(pc);
      if (const uint64_t allowance = client.allowance()) code = self->startQuickly(allowance);
      if (code != nullptr) return;
      client.enterBlock(*self->block_);
      code = self->block_->host;
    });
    return code;
  }
  // Null if the block must run with its calls.
  [[gnu::noinline]] const uint8_t* startQuickly(uint64_t allowance);
  static const uint8_t* stopped(NativeExecutor* self);
  const uint8_t* resumeQuickly();
  void reportStretch();
  void reportStore(const StoreLog::Entry& store);

  template <unsigned kSize>
  static bool splitsAPiece(uint64_t address) {
    constexpr unsigned kPiece = std::min(kSize, kWordBytes);
    return address % kPiece != 0 && address % kLineBytes + kSize > kLineBytes;
  }
  template <unsigned kSize>
  [[gnu::always_inline]] static Access pieceAt(GuestAddr address) {
    const Access access{address, {}, std::min(kSize, kWordBytes)};
    if (access.split()) __builtin_unreachable();
    return access;
  }

  // These two are the shortcuts: DataPath's work for a whole access within a known page.
  template <typename Client, unsigned kSize>
  static const uint8_t* open(NativeExecutor* self, uint64_t address, const Site* site) {
    const bool writes = site->use.writes;
    const auto* page = self->pages_.shortcut(address, kSize, writes ? PROT_WRITE : PROT_READ);
    if (page == nullptr || !site->use.reads || splitsAPiece<kSize>(address))
      return openAny(self, address, site);
    const GuestAddr start = page->address + address % kPageBytes;
    const uint8_t* const bytes = page->bytes + address % kPageBytes;
    for (unsigned done = 0; done < kSize; done += kWordBytes) {
      self->guarded(site, [&] {
        static_cast<Client&>(self->client_).load(site->uop, pieceAt<kSize>(start + done));
      });
    }
    if (!writes) return bytes;
    return static_cast<uint8_t*>(
        std::memcpy(self->context_.bufferFor(*site, address), bytes, kSize));
  }
  template <typename Client, unsigned kSize>
  static const uint8_t* close(NativeExecutor* self, uint64_t address, const Site* site) {
    const auto* page = self->pages_.shortcut(address, kSize, PROT_WRITE);
    if (page == nullptr || splitsAPiece<kSize>(address)) return closeAny(self, address, site);
    const GuestAddr start = page->address + address % kPageBytes;
    uint8_t* const bytes = page->bytes + address % kPageBytes;
    for (unsigned done = 0; done < kSize; done += kWordBytes) {
      constexpr unsigned kPiece = std::min(kSize, kWordBytes);
      uint64_t value = 0;
      std::memcpy(&value, self->context_.bufferFor(*site, address) + done, kPiece);
      self->guarded(site, [&] {
        static_cast<Client&>(self->client_)
            .store(site->uop, pieceAt<kSize>(start + done), value, bytes + done);
      });
      std::memcpy(bytes + done, &value, kPiece);
    }
    return nullptr;
  }

  [[gnu::noinline]] static const uint8_t* openAny(NativeExecutor* self, uint64_t address,
                                                  const Site* site);
  [[gnu::noinline]] static const uint8_t* closeAny(NativeExecutor* self, uint64_t address,
                                                   const Site* site);
  static const uint8_t* special(NativeExecutor* self, uint64_t address, const Site* site);
  void carryOut(const Site& site, uint64_t address);
  void push(const Site& site, uint64_t address, uint64_t value);
  void popFlags(const Site& site, uint64_t address);
  void readTimestamp(bool withCore);

  // For the exception that is being handled.
  void keepError();
  [[noreturn]] void leave();

  FrontEnd::Shared& shared_;
  ExecutorClient& client_;
  LazyArray<uint8_t> stack_;
  Context& context_;
  CpuState checkpoint_;

  const TranslatedBlock* block_ = nullptr;
  Site start_;  // Of the block that is being entered.
  const Site* site_ = &start_;

  bool leaving_ = false, stale_ = false;
  uint64_t nextPc_ = 0, budget_ = 0;
  int64_t resumedWith_ = -1;  // The budget that the stretch had left then.
  std::exception_ptr error_;

  PageCache pages_;
  DataPath data_{context_, pages_, client_, leaving_};
};

}  // namespace sspsim::engine
