#include "engine/frontend/native/translator.h"

#include <algorithm>
#include <cstddef>

#include "engine/frontend/native/register_cache.h"

namespace sspsim::engine {
namespace {

using Kind = Form::Kind;
using Memory = Assembler::Memory;
using Shape = MemoryUse::Shape;

constexpr Register kRax = Register::kRax, kRcx = Register::kRcx, kRdx = Register::kRdx,
                   kRsp = Register::kRsp, kRsi = Register::kRsi, kRdi = Register::kRdi;
// A no-op, whose displacement is the distance to the next instruction's recovery.
constexpr Assembler::Bytes kMarker{0x0f, 0x1f, 0x80};
const Memory kFirstPointer = Assembler::inContext(offsetof(Context, firstPointer)),
             kStoreAddress = Assembler::inContext(offsetof(Context, storeAddress)),
             kJumpTarget = Assembler::inContext(offsetof(Context, jumpTarget));

Memory helperAt(size_t offset) { return Assembler::inContext(offsetof(Context, helpers) + offset); }

Memory helperFor(size_t table, const MemoryUse& use) {
  constexpr size_t kAny = std::tuple_size_v<Helpers::BySize> - 1;
  const bool sized = use.shape == Shape::kWhole && (use.size & (use.size - 1)) == 0;
  const size_t index = sized ? std::min<size_t>(__builtin_ctz(use.size), kAny) : kAny;
  return helperAt(table + index * sizeof(Helpers::Helper));
}

class Translator {
 public:
  Translator(const Block& block, std::deque<Site>& sites) : block_(block), sites_(sites) {}

  std::vector<uint8_t> run(const std::vector<Form>& forms) && {
    bool left = false;
    for (const Form& form : forms) {
      form_ = &form;
      left = translateForm();
    }
    if (!left) leaveFor(block_.end);
    for (const Recovery& recovery : recoveries_) {
      out_.landHere(recovery.marker);
      registers_ = recovery.registers;
      form_ = recovery.form;
      callSpecial();
    }
    return out_.code();
  }

 private:
  struct Recovery {
    size_t marker;
    RegisterCache registers;
    const Form* form;
  };

  // Returns whether its code leaves the block.
  bool translateForm() {
    switch (form_->kind) {
      case Kind::kNothing:
        return false;
      case Kind::kOrdinary:
        execute();
        moveStack();
        return false;
      case Kind::kAddress:
        computeAddress(form_->memory[0].pointer, form_->memory[0].address);
        emitInstruction();
        return false;
      case Kind::kString:
        return translateString();
      case Kind::kBranch:
        registers_.acquire(form_->registers);
        leaveIf(form_->host, form_->immediate);
        return false;
      case Kind::kJump:
      case Kind::kCall:
        translateJump();
        return true;
      case Kind::kForwards:
      case Kind::kBackwards:
        registers_.release(kRax);
        out_.loadConstant(kRax, form_->kind == Kind::kForwards ? 1 : -1);
        out_.store(Assembler::inContext(offsetof(CpuState, step)), kRax);
        return false;
      default:
        callSpecial();
        moveStack();
        return false;
    }
  }

  const Site* siteFor(size_t use, bool (*times)(Op)) {
    Site& site = sites_.emplace_back(
        Site{form_->pc, form_->next, Block::kNoUop, form_->kind, 0, form_->immediate});
    if (use >= form_->memory.size()) return &site;
    site.use = form_->memory[use];
    site.buffer = use;
    if (const Instruction* instruction = block_.instructionAt(form_->pc)) {
      for (uint16_t i = instruction->firstUop; i < instruction->endUop; ++i) {
        if (times(block_.uops[i].op)) site.uop = i;
      }
    }
    return &site;
  }

  // `to` is not RAX.
  void computeAddress(Register to, const Address& address) {
    registers_.release(to);
    Memory sum{to, static_cast<int32_t>(address.displacement), address.index, address.scale};
    if (address.index && !registers_.holds(*address.index)) {
      registers_.release(kRax);
      out_.load(*(sum.index = kRax), RegisterCache::homeOf(*address.index));
    }
    if (!address.base) {
      out_.loadConstant(to, address.displacement);
      sum.displacement = 0;
    } else if (registers_.holds(*address.base)) {
      sum.base = *address.base;
    } else {
      out_.load(to, RegisterCache::homeOf(*address.base));
    }
    if (address.narrow) {
      out_.loadAddress32(to, sum);
    } else if (sum.base != to || sum.index || sum.displacement != 0) {
      out_.loadAddress(to, sum);
    }
    if (!address.segment) return;
    registers_.release(kRax);
    out_.load(kRax, RegisterCache::homeOf(*address.segment));
    out_.loadAddress(to, {to, 0, kRax});
  }

  // After writeBack, with the address in RSI.
  void call(Memory helper, const Site* site, bool changesRegisters = false) {
    out_.load(kRdi, Assembler::inContext(offsetof(Context, executor)));
    if (site != nullptr) out_.loadConstant(kRdx, reinterpret_cast<uint64_t>(site));
    out_.call(helper);
    registers_.noteCall(changesRegisters);
  }

  void callSpecial() {
    registers_.writeBack();
    if (!form_->memory.empty()) computeAddress(kRsi, form_->memory[0].address);
    const auto times =
        form_->kind == Kind::kFlush ? isFlush : (form_->kind == Kind::kPopFlags ? isLoad : isStore);
    call(helperAt(offsetof(Helpers, special)), siteFor(0, times), true);
  }

  // Leaves the address of the bytes in RAX.
  void open(size_t index) {
    const MemoryUse& use = form_->memory[index];
    registers_.writeBack();
    computeAddress(kRsi, use.address);
    if (use.writes) out_.store(kStoreAddress, kRsi);
    call(helperFor(offsetof(Helpers, open), use), siteFor(index, isLoad));
  }

  // For a store that needs no call before it.
  void pointAtBuffer(size_t index, Register pointer) {
    computeAddress(pointer, form_->memory[index].address);
    out_.store(kStoreAddress, pointer);
    out_.keepLastByte(pointer);
    Memory buffer =
        Assembler::inContext(offsetof(Context, buffers) + index * sizeof(Context::Buffer));
    buffer.index = pointer;
    out_.loadAddress(pointer, buffer);
  }

  void close() {
    if (form_->memory.empty() || !form_->memory.back().writes) return;
    registers_.writeBack();
    out_.load(kRsi, kStoreAddress);
    call(helperFor(offsetof(Helpers, close), form_->memory.back()),
         siteFor(form_->memory.size() - 1, isStore));
  }

  void execute() {
    const std::vector<MemoryUse>& uses = form_->memory;
    for (size_t i = 0; i < uses.size(); ++i) {
      if (uses[i].reads || uses[i].checksFirst) {
        open(i);
        registers_.release(uses[i].pointer);
        out_.loadAddress(uses[i].pointer, {kRax});
      } else {
        pointAtBuffer(i, uses[i].pointer);
      }
      if (i + 1 < uses.size()) out_.store(kFirstPointer, uses[i].pointer);
    }
    if (uses.size() == 2) out_.load(uses[0].pointer, kFirstPointer);
    emitInstruction();
    close();
  }

  void emitInstruction() {
    if (form_->rspStandIn) {
      registers_.release(*form_->rspStandIn);
      out_.load(*form_->rspStandIn, RegisterCache::homeOf(kRsp));
    }
    registers_.acquire(form_->registers);
    if (!form_->memory.empty()) giveSpecialInputs(form_->memory[0]);
    if (form_->mayTrap) recoveries_.push_back({out_.putForward(kMarker), registers_, form_});
    out_.put(form_->host);
    if (form_->rspStandIn) out_.store(RegisterCache::homeOf(kRsp), *form_->rspStandIn);
  }

  // What the helper has worked out stands in for some of the guest's registers.
  void giveSpecialInputs(const MemoryUse& use) {
    if (use.shape == Shape::kGather) {
      registers_.releaseVector(use.indices);
      out_.moveVector(false, use.indices, true,
                      Assembler::inContext(offsetof(Context, gatherOffsets)));
    } else if (use.shape == Shape::kState) {
      registers_.release(kRax);
      registers_.release(kRdx);
      out_.load(kRax, Assembler::inContext(offsetof(Context, stateMask)));
      out_.loadConstant(kRdx, 0);
    }
  }

  // Adds to a register in the context. Only RAX and that register are overwritten.
  void add(Register name, int32_t amount) {
    registers_.release(name);
    registers_.release(kRax);
    out_.load(kRax, RegisterCache::homeOf(name));
    out_.loadAddress(kRax, {kRax, amount});
    out_.store(RegisterCache::homeOf(name), kRax);
  }

  void moveStack() {
    if (form_->stackChange != 0) add(kRsp, form_->stackChange);
  }

  // Each time round is a block of its own, and so is the last look at the count.
  bool translateString() {
    constexpr uint8_t kIfNoCount = 0xe3, kIfEqual = 0x74, kIfUnequal = 0x75;
    const Form::Repeat repeat = form_->repeat;
    if (repeat != Form::Repeat::kOnce) {
      registers_.acquire({maskOf(kRcx)});
      leaveIf({kIfNoCount}, form_->next);
    }
    execute();
    registers_.release(kRax);
    out_.load(kRax, Assembler::inContext(offsetof(CpuState, step)));
    for (const MemoryUse& use : form_->memory) {
      out_.load(use.pointer, RegisterCache::homeOf(use.pointer));
      out_.loadAddress(use.pointer, {use.pointer, 0, kRax, static_cast<uint8_t>(use.size)});
      out_.store(RegisterCache::homeOf(use.pointer), use.pointer);
    }
    if (repeat == Form::Repeat::kOnce) return false;
    add(kRcx, -1);
    if (repeat != Form::Repeat::kCounted) {
      leaveIf({repeat == Form::Repeat::kWhileEqual ? kIfUnequal : kIfEqual}, form_->next);
    }
    leaveFor(form_->pc);
    return true;
  }

  void translateJump() {
    const bool loads = !form_->memory.empty() && form_->memory[0].reads;
    if (loads) {
      open(0);
      out_.load(kRax, {kRax});
      out_.store(kJumpTarget, kRax);
    } else if (form_->target) {
      computeAddress(kRsi, {form_->target});
      out_.store(kJumpTarget, kRsi);
    }
    if (form_->kind == Kind::kCall) {
      pointAtBuffer(form_->memory.size() - 1, kRsi);
      registers_.release(kRax);
      out_.loadConstant(kRax, form_->next);
      out_.store({kRsi}, kRax);
      close();
    }
    moveStack();
    leaveFor(loads || form_->target ? std::nullopt : std::optional(form_->immediate));
  }

  // `branch` is a conditional one that lacks its 8-bit distance.
  void leaveIf(const std::vector<uint8_t>& branch, uint64_t target) {
    constexpr uint8_t kJumpBytes = 5, kJump = 0xe9;
    out_.put(branch);
    const size_t otherwise = out_.putForward({kJumpBytes, kJump});
    const RegisterCache before = registers_;
    leaveFor(target);
    registers_ = before;
    out_.landHere(otherwise);
  }

  // Without a target, for the context's.
  void leaveFor(std::optional<uint64_t> target) {
    registers_.writeBack();
    if (target) {
      out_.loadConstant(kRsi, *target);
    } else {
      out_.load(kRsi, kJumpTarget);
    }
    call(helperAt(offsetof(Helpers, enter)), nullptr);
    out_.put({0xff, 0xe0});  // jmp rax
  }

  const Block& block_;
  std::deque<Site>& sites_;
  Assembler out_;
  RegisterCache registers_{out_};
  const Form* form_ = nullptr;
  std::vector<Recovery> recoveries_;
};

}  // namespace

std::vector<uint8_t> translate(const Decoder::Decoded& decoded, std::deque<Site>& sites) {
  return Translator(decoded.block, sites).run(decoded.forms);
}

const uint8_t* recoveryFor(const uint8_t* instruction) {
  int32_t distance = 0;
  const uint8_t* const field = instruction - sizeof distance;
  if (!std::equal(kMarker.begin(), kMarker.end(), field - kMarker.size())) return nullptr;
  std::memcpy(&distance, field, sizeof distance);
  return instruction + distance;
}

}  // namespace sspsim::engine
