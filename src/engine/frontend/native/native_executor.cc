#include "engine/frontend/native/native_executor.h"

#include <new>
#include <utility>

namespace sspsim::engine {
namespace {

const Parameter kShortcuts{"sim.shortcuts",
                           Kind::kFlag,
                           1,
                           {0, 1},
                           "Most loads and stores, and most untimed code, bypass the front end's "
                           "general path. It changes no stat, only the wall time."};

// A translation costs as much as some thousands of runs, but one block that lacks it ends the
// stretches of all its neighbours.
const Parameter kQuickAfter{
    "sim.quick_after",
    Kind::kCount,
    100,
    {1, 1000000000},
    "Untimed runs of a block, after which it is translated again for speed. It changes no stat."};

constexpr size_t kStackBytes = 2 * kMiB;
constexpr uint64_t kTrapFlag = 0x100;

}  // namespace

FrontEnd::FrontEnd(GuestMemory& memory, const Settings& settings, IsaLevel level)
    : shared_(new Shared{memory, level, settings[kShortcuts] != 0, settings[kQuickAfter],
                         BlockCache(memory)}) {}

FrontEnd::~FrontEnd() = default;

IsaLevel FrontEnd::level() const { return shared_->level; }

std::vector<uint64_t> FrontEnd::translated(size_t first) const {
  const std::deque<TranslatedBlock>& all = shared_->blocks.all();
  std::vector<uint64_t> starts;
  for (size_t i = first; i < all.size(); ++i) starts.push_back(all[i].pc);
  return starts;
}

void FrontEnd::prepare(uint64_t pc) { shared_->blocks.at(pc); }

void FrontEnd::dropQuickCode() { shared_->quick.reset(); }

NativeExecutor::NativeExecutor(FrontEnd::Shared& shared, ExecutorClient& client,
                               const Helpers& helpers)
    : shared_(shared),
      client_(client),
      stack_(kStackBytes),
      context_(*new (&stack_[kStackBytes - sizeof(Context)]) Context{{}, this, helpers}),
      pages_(shared.memory, shared.shortcuts) {
  mprotect(stack_.data(), kPageBytes, PROT_NONE);
}

// Whatever is on the executor's stack is abandoned, so none of it may have anything to destroy.
void NativeExecutor::run(uint64_t pc) {
  asm volatile("mov %0, %%rsp; call *%1; jmp *%%rax"
               :
               : "c"(&context_), "a"(context_.helpers.enter), "D"(this), "S"(pc)
               : "memory");
  __builtin_unreachable();
}

const uint8_t* NativeExecutor::startQuickly(uint64_t allowance) {
  const bool blocked = std::exchange(context_.quick.obstacle, 0) != 0;
  if (blocked || stale_ || !shared_.shortcuts || allowance < block_->count) return nullptr;
  const uint64_t version = shared_.memory.codeVersion();
  if (!shared_.quick || shared_.quick->version() != version) {
    shared_.quick = std::make_unique<QuickCode>(shared_.blocks, version, shared_.quickAfter);
  }
  resumedWith_ = -1;
  budget_ = std::min(allowance, QuickCode::kMostInstructions);
  return shared_.quick->start(*block_, budget_, context_.quick);
}

const uint8_t* NativeExecutor::stopped(NativeExecutor* self) {
  self->start_.pc = self->context_.jumpTarget;
  const uint8_t* code = nullptr;
  self->guarded(&self->start_, [&] {
    code = self->resumeQuickly();
    if (code == nullptr) self->reportStretch();
  });
  return code != nullptr ? code : self->context_.helpers.enter(self, self->start_.pc, nullptr);
}

// An instruction of two operands might find that they displace each other, again and again.
const uint8_t* NativeExecutor::resumeQuickly() {
  QuickState& state = context_.quick;
  if (state.obstacle != PROT_READ && state.obstacle != PROT_WRITE) return nullptr;
  const PageCache::Entry* page = pages_.tryToFind(state.address, state.obstacle);
  if (page == nullptr || !shared_.quick->pages().add(*page)) return nullptr;
  if (std::exchange(resumedWith_, state.budget) == state.budget) return nullptr;
  return shared_.quick->resume(shared_.blocks.at(start_.pc), state);
}

void NativeExecutor::reportStretch() {
  const QuickState& state = context_.quick;
  QuickCode& quick = *shared_.quick;
  if (client_.ran({budget_ - state.budget, state.repeats, quick.log().anyChanged(state.logEnd),
                   state.address})) {
    const auto heap = reinterpret_cast<uintptr_t>(shared_.memory.bytes(GuestAddr{kPersistentBase}));
    const auto inHeap = [&](const uint8_t* bytes) {
      return reinterpret_cast<uintptr_t>(bytes) - heap < shared_.memory.heapBytes();
    };
    quick.log().repeat(state.logEnd, inHeap, [this](const auto& store) { reportStore(store); });
  }
}

void NativeExecutor::reportStore(const StoreLog::Entry& store) {
  const GuestAddr heap{kPersistentBase};
  const GuestAddr start = heap + (store.bytes - shared_.memory.bytes(heap));
  for (unsigned done = 0; done < store.size; done += kWordBytes) {
    Access piece{start + done, {}, std::min(store.size - done, kWordBytes)};
    piece.rest = piece.address + piece.firstBytes();
    uint64_t value = 0;
    std::memcpy(&value, &store.other[done], piece.size);
    client_.store(Block::kNoUop, piece, value, store.bytes + done);
    std::memcpy(store.bytes + done, &value, piece.size);
  }
}

void NativeExecutor::markTranslationsStale() {
  stale_ = true;
  if (shared_.quick) shared_.quick->pages().clear();
}

void NativeExecutor::flushStaleTranslations() {
  if (std::exchange(stale_, false)) pages_.clear();
}

void NativeExecutor::keepError() {
  leaving_ = true;
  error_ = std::current_exception();
}

void NativeExecutor::leave() {
  client_.redirect(std::exchange(error_, nullptr));
  flushStaleTranslations();
  leaving_ = false;
  run(nextPc_);
}

const uint8_t* NativeExecutor::openAny(NativeExecutor* self, uint64_t address, const Site* site) {
  const uint8_t* bytes = nullptr;
  self->guarded(site, [&] { bytes = self->data_.open(*site, address); });
  return bytes;
}

const uint8_t* NativeExecutor::closeAny(NativeExecutor* self, uint64_t address, const Site* site) {
  self->guarded(site, [&] { self->data_.close(*site, address); });
  return nullptr;
}

const uint8_t* NativeExecutor::special(NativeExecutor* self, uint64_t address, const Site* site) {
  self->guarded(site, [&] { self->carryOut(*site, address); });
  return nullptr;
}

void NativeExecutor::carryOut(const Site& site, uint64_t address) {
  using Kind = Form::Kind;
  switch (site.kind) {
    case Kind::kFlush:
      return client_.flush(site.uop, address);
    case Kind::kEnter:
      pages_.find(address - site.immediate, PROT_WRITE);  // It probes the new top of the stack.
      push(site, address, get(Register::kRbp));
      if (leaving_) return;
      set(Register::kRbp, address);
      return set(Register::kRsp, get(Register::kRsp) - site.immediate);
    case Kind::kPushFlags:
      return push(site, address, get(Register::kRflags));
    case Kind::kPopFlags:
      return popFlags(site, address);
    case Kind::kSyscall:
      set(Register::kRcx, site.next);
      set(Register::kR11, get(Register::kRflags));
      return client_.syscall();
    case Kind::kCpuid:
      return executeCpuid(*this, shared_.level);
    case Kind::kXgetbv:
      if (static_cast<uint32_t>(get(Register::kRcx)) != 0) return client_.raise(Trap::kProtection);
      set(Register::kRax, kStateComponents);
      return set(Register::kRdx, 0);
    case Kind::kTimestamp:
    case Kind::kTimestampAndCore:
      return readTimestamp(site.kind == Kind::kTimestampAndCore);
    case Kind::kRtm:
      return client_.executeRtm(*block_);
    case Kind::kBreakpoint:
      return client_.raise(Trap::kBreakpoint);
    case Kind::kInvalid:
      return client_.raise(Trap::kInvalid);
    case Kind::kUnsupported:
      return client_.refuse(block_->refusal);
    default:
      return client_.raise({context_.trapSignal, context_.trapCode});
  }
}

void NativeExecutor::push(const Site& site, uint64_t address, uint64_t value) {
  std::memcpy(context_.bufferFor(site, address), &value, site.use.size);
  data_.close(site, address);
}

void NativeExecutor::popFlags(const Site& site, uint64_t address) {
  uint64_t flags = get(Register::kRflags);
  std::memcpy(&flags, data_.open(site, address), site.use.size);
  if (leaving_) return;
  if ((flags & kTrapFlag) != 0) {
    return client_.refuse({"popf", "the simulated processor cannot single-step"});
  }
  set(Register::kRflags, flags);
}

void NativeExecutor::readTimestamp(bool withCore) {
  const auto [cycles, core] = client_.readTimestamp();
  set(Register::kRax, static_cast<uint32_t>(cycles));
  set(Register::kRdx, cycles >> 32);
  if (withCore) set(Register::kRcx, core);
}

}  // namespace sspsim::engine
