#include "engine/frontend/native/quick_translator.h"

#include <algorithm>
#include <cstddef>

#include "engine/frontend/native/emitter.h"
#include "engine/frontend/native/quick_pages.h"
#include "engine/frontend/native/store_log.h"

namespace sspsim::engine {
namespace {

using Flags = RegisterUse::Flags;
using Arithmetic = Assembler::Arithmetic;

constexpr Register kTemporary = Register::kR11;
// Between blocks these are in the host's registers, and all else is in the context.
constexpr uint16_t kResident = 0xffff & ~maskOf(Register::kRsp) & ~maskOf(kTemporary);

constexpr Assembler::Memory inQuickState(size_t offset) {
  return Assembler::inContext(offsetof(Context, quick) + offset);
}
constexpr Assembler::Memory kBudget = inQuickState(offsetof(QuickState, budget)),
                            kRepeats = inQuickState(offsetof(QuickState, repeats)),
                            kLogEnd = inQuickState(offsetof(QuickState, logEnd)),
                            kExit = inQuickState(offsetof(QuickState, exit));

bool isQuick(const Form& form) {
  using Kind = Form::Kind;
  const auto plain = [](const MemoryUse& use) {
    return use.shape == MemoryUse::Shape::kWhole && use.size <= StoreLog::kLargestStore;
  };
  return form.kind <= Kind::kFlush && std::all_of(form.memory.begin(), form.memory.end(), plain);
}

bool needsFlagsBefore(const Form& form, bool neededAfter) {
  if (!isQuick(form) || form.kind == Form::Kind::kString) return true;
  return form.registers.flags == Flags::kUsed ||
         (neededAfter && form.registers.flags != Flags::kReplaced);
}

class QuickTranslator : Emitter {
 public:
  QuickTranslator(const Decoder::Decoded& decoded, const std::function<bool(uint64_t)>& needsFlags)
      : Emitter(kTemporary),
        block_(decoded.block),
        forms_(decoded.forms),
        needsFlags_(needsFlags),
        flagsNeeded_(forms_.size() + 1) {
    const Form& last = forms_.back();
    const bool jumps = last.kind == Form::Kind::kJump || last.kind == Form::Kind::kCall;
    const std::optional<uint64_t> next = jumps ? last.fixedTarget() : block_.end;
    flagsNeeded_.back() = !next || last.kind == Form::Kind::kString || needsFlags(*next);
    for (size_t i = forms_.size(); i-- > 0;) {
      flagsNeeded_[i] = needsFlagsBefore(forms_[i], flagsNeeded_[i + 1]);
    }
  }

  QuickTranslation run() && {
    registers_.assume(kResident);
    out_.loadConstant(kTemporary, block_.pc);
    out_.calculate(Arithmetic::kCompare, kTemporary, kJumpTarget);
    const size_t stray = out_.putForward({0x0f, 0x85});  // jne
    made_.entry = out_.here();
    count(-1, block_.count);
    stops_.push_back({out_.putForward({0x0f, 0x88}), registers_, forms_.data(), 0});  // js

    bool left = false;
    for (form_ = forms_.data(); !left && form_ != forms_.data() + forms_.size(); ++form_) {
      left = isQuick(*form_) ? translateForm() : stop(QuickState::kOther);
    }
    if (!left) leaveFor(block_.end);

    for (const Recovery& trap : recoveries_) {
      stops_.push_back({trap.marker, trap.registers, trap.form, QuickState::kOther});
    }
    for (const Stop& each : stops_) emit(each);
    out_.landHere(stray);
    out_.jump(kExit);
    made_.code = out_.code();
    return std::move(made_);
  }

 private:
  // A way out, before an instruction has had any effect.
  struct Stop {
    size_t jump;
    RegisterCache registers;
    const Form* form;
    uint32_t obstacle;
    std::optional<Register> pointer{};  // After a look-up that has failed.
  };

  static int32_t startOf(uint32_t needed) {
    return needed == PROT_WRITE ? offsetof(QuickPages::Entry, writable)
                                : offsetof(QuickPages::Entry, readable);
  }
  size_t index() const { return form_ - forms_.data(); }

  // The budget comes last, since its sign is tested.
  void count(int sign, uint32_t instructions) {
    if (block_.exit == Exit::kRepeat && block_.count == 1) out_.add(kRepeats, -sign);
    out_.add(kBudget, sign * static_cast<int32_t>(instructions));
  }

  void emit(const Stop& stop) {
    out_.landHere(stop.jump);
    registers_ = stop.registers;
    form_ = stop.form;
    if (stop.pointer) {
      out_.calculate(Arithmetic::kAdd, *stop.pointer, {kTemporary, startOf(stop.obstacle)});
      out_.store(inQuickState(offsetof(QuickState, address)), *stop.pointer);
    }
    this->stop(stop.obstacle);
  }

  bool stop(uint32_t obstacle) {
    registers_.keepOnly(kResident, flagsNeeded_[index()]);
    count(1, block_.count - index());
    out_.storeConstant(inQuickState(offsetof(QuickState, obstacle)), obstacle);
    exitFor(form_->pc);
    return true;
  }

  void exitFor(uint64_t pc) {
    out_.loadConstant(kTemporary, pc);
    out_.store(kJumpTarget, kTemporary);
    out_.jump(kExit);
  }

  // Leaves the host's address of the bytes in `pointer`.
  void point(Register pointer, const MemoryUse& use) {
    registers_.releaseFlags(flagsNeeded_[index()]);
    computeAddress(pointer, use.address);
    registers_.release(kTemporary);
    out_.loadAddress(kTemporary, {pointer});
    out_.shift(kTemporary, -__builtin_ctz(kPageBytes / sizeof(QuickPages::Entry)));
    out_.calculate(Arithmetic::kAnd, kTemporary,
                   (QuickPages::kEntries - 1) * sizeof(QuickPages::Entry));
    out_.calculate(Arithmetic::kAdd, kTemporary, inQuickState(offsetof(QuickState, pages)));
    const uint32_t needed = use.writes ? PROT_WRITE : PROT_READ;
    out_.calculate(Arithmetic::kSubtract, pointer, {kTemporary, startOf(needed)});
    out_.calculate(Arithmetic::kCompare, pointer, kPageBytes - std::max<unsigned>(use.size, 1));
    stops_.push_back({out_.putForward({0x0f, 0x87}), registers_, form_, needed, pointer});  // ja
    out_.calculate(Arithmetic::kAdd, pointer, {kTemporary, offsetof(QuickPages::Entry, bytes)});
  }

  // A stack is not in the heap, and so is never rolled back.
  void log(const MemoryUse& use) {
    if (!use.writes || use.address.base == Register::kRsp) return;
    out_.load(kTemporary, kLogEnd);
    out_.store({kTemporary, offsetof(StoreLog::Entry, bytes)}, use.pointer);
    out_.storeConstant({kTemporary, offsetof(StoreLog::Entry, size)}, use.size);
    for (int32_t done = 0; done < use.size; done += kWordBytes) {
      out_.copyWord({kTemporary, done + static_cast<int32_t>(offsetof(StoreLog::Entry, other))},
                    {use.pointer, done});
    }
    out_.add(kLogEnd, static_cast<int32_t>(StoreLog::bytesFor(use.size)));
  }

  void execute() override {
    for (const MemoryUse& use : form_->memory) point(use.pointer, use);
    if (!form_->memory.empty()) log(form_->memory.back());
    RegisterUse use = form_->registers;
    if (use.flags == Flags::kModified && !flagsNeeded_[index()]) use.flags = Flags::kReplaced;
    emitInstruction(use);
  }

  void prepareJump() override {
    constexpr Register kPointer = Register::kRsi;
    if (form_->target) {
      computeAddress(kTemporary, {form_->target});
    } else if (!form_->fixedTarget()) {
      point(kPointer, form_->memory[0]);
      out_.load(kTemporary, {kPointer});
    }
    if (!form_->fixedTarget()) out_.store(kJumpTarget, kTemporary);
    if (form_->kind != Form::Kind::kCall) return;
    point(kPointer, form_->memory.back());
    out_.loadConstant(kTemporary, form_->next);
    out_.store({kPointer}, kTemporary);
  }

  // A flush, which has only to fault where it should.
  bool carryOut() override {
    point(Register::kRsi, form_->memory[0]);
    return false;
  }

  void leaveFor(std::optional<uint64_t> target) override {
    registers_.keepOnly(kResident, !target || needsFlags_(*target));
    if (target) {
      made_.links.push_back({out_.putForward({0xe9}), *target});
      return exitFor(*target);
    }
    out_.load(kTemporary, kJumpTarget);
    out_.calculate(Arithmetic::kAnd, kTemporary, QuickTranslation::kJumps - 1);
    out_.shift(kTemporary, __builtin_ctz(sizeof(void*)));
    out_.calculate(Arithmetic::kAdd, kTemporary, inQuickState(offsetof(QuickState, jumps)));
    out_.jump({kTemporary});
  }

  const Block& block_;
  const std::vector<Form>& forms_;
  const std::function<bool(uint64_t)>& needsFlags_;
  std::vector<bool> flagsNeeded_;  // Before each instruction, and after the last.
  std::vector<Stop> stops_;
  QuickTranslation made_;
};

}  // namespace

QuickTranslation translateQuickly(const Decoder::Decoded& decoded,
                                  const std::function<bool(uint64_t)>& needsFlags) {
  return QuickTranslator(decoded, needsFlags).run();
}

bool mayReadFlagsFirst(const std::vector<Form>& forms) {
  bool needed = true;
  for (auto form = forms.rbegin(); form != forms.rend(); ++form) {
    needed = needsFlagsBefore(*form, needed);
  }
  return needed;
}

std::vector<uint8_t> quickEntry() {
  Assembler out;
  RegisterCache(out).keepOnly(kResident, false);
  out.jump(inQuickState(offsetof(QuickState, start)));
  return out.code();
}

std::vector<uint8_t> quickExit() {
  Assembler out;
  RegisterCache registers(out);
  registers.assume(kResident);
  registers.writeBack();
  out.load(Register::kRdi, Assembler::inContext(offsetof(Context, executor)));
  out.call(Assembler::inContext(offsetof(Context, helpers) + offsetof(Helpers, stopped)));
  out.put({0xff, 0xe0});  // jmp rax
  return out.code();
}

}  // namespace sspsim::engine
