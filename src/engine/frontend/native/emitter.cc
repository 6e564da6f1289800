#include "engine/frontend/native/emitter.h"

#include <algorithm>
#include <cstddef>

namespace sspsim::engine {
namespace {

// A no-op, whose displacement is the distance to the next instruction's recovery.
constexpr Assembler::Bytes kMarker{0x0f, 0x1f, 0x80};
constexpr Assembler::Memory kStep = Assembler::inContext(offsetof(CpuState, step));

}  // namespace

bool Emitter::translateForm() {
  using Kind = Form::Kind;
  switch (form_->kind) {
    case Kind::kNothing:
      return false;
    case Kind::kOrdinary:
      execute();
      moveStack();
      return false;
    case Kind::kAddress:
      computeAddress(form_->memory[0].pointer, form_->memory[0].address);
      emitInstruction(form_->registers);
      return false;
    case Kind::kString:
      return translateString();
    case Kind::kBranch:
      registers_.acquire(form_->registers);
      leaveIf(form_->host, form_->immediate);
      return false;
    case Kind::kJump:
    case Kind::kCall:
      prepareJump();
      moveStack();
      leaveFor(form_->fixedTarget());
      return true;
    case Kind::kForwards:
    case Kind::kBackwards:
      registers_.release(scratch_);
      out_.loadConstant(scratch_, form_->kind == Kind::kForwards ? 1 : -1);
      out_.store(kStep, scratch_);
      return false;
    default:
      return carryOut();
  }
}

void Emitter::computeAddress(Register to, const Address& address) {
  registers_.release(to);
  Memory sum{to, static_cast<int32_t>(address.displacement), address.index, address.scale};
  if (address.index && !registers_.holds(*address.index)) {
    registers_.release(scratch_);
    out_.load(*(sum.index = scratch_), RegisterCache::homeOf(*address.index));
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
  registers_.release(scratch_);
  out_.load(scratch_, RegisterCache::homeOf(*address.segment));
  out_.loadAddress(to, {to, 0, scratch_});
}

void Emitter::emitInstruction(const RegisterUse& use) {
  if (form_->rspStandIn) {
    registers_.release(*form_->rspStandIn);
    out_.load(*form_->rspStandIn, RegisterCache::homeOf(Register::kRsp));
  }
  registers_.acquire(use);
  if (!form_->memory.empty()) giveSpecialInputs(form_->memory[0]);
  if (form_->mayTrap) recoveries_.push_back({out_.putForward(kMarker), registers_, form_});
  out_.put(form_->host);
  if (form_->rspStandIn) out_.store(RegisterCache::homeOf(Register::kRsp), *form_->rspStandIn);
}

// What the helper has worked out stands in for some of the guest's registers.
void Emitter::giveSpecialInputs(const MemoryUse& use) {
  if (use.shape == MemoryUse::Shape::kGather) {
    registers_.releaseVector(use.indices);
    out_.moveVector(false, use.indices, true,
                    Assembler::inContext(offsetof(Context, gatherOffsets)));
  } else if (use.shape == MemoryUse::Shape::kState) {
    registers_.release(Register::kRax);
    registers_.release(Register::kRdx);
    out_.load(Register::kRax, Assembler::inContext(offsetof(Context, stateMask)));
    out_.loadConstant(Register::kRdx, 0);
  }
}

// Adds to a register in the context. Only that and the scratch register are overwritten.
void Emitter::add(Register name, int32_t amount) {
  registers_.release(name);
  registers_.release(scratch_);
  out_.load(scratch_, RegisterCache::homeOf(name));
  out_.loadAddress(scratch_, {scratch_, amount});
  out_.store(RegisterCache::homeOf(name), scratch_);
}

void Emitter::moveStack() {
  if (form_->stackChange != 0) add(Register::kRsp, form_->stackChange);
}

// Each time round is a block of its own, and so is the last look at the count.
bool Emitter::translateString() {
  constexpr uint8_t kIfNoCount = 0xe3, kIfEqual = 0x74, kIfUnequal = 0x75;
  const Form::Repeat repeat = form_->repeat;
  if (repeat != Form::Repeat::kOnce) {
    registers_.acquire({maskOf(Register::kRcx)});
    leaveIf({kIfNoCount}, form_->next);
  }
  execute();
  registers_.release(scratch_);
  out_.load(scratch_, kStep);
  for (const MemoryUse& use : form_->memory) {
    out_.load(use.pointer, RegisterCache::homeOf(use.pointer));
    out_.loadAddress(use.pointer, {use.pointer, 0, scratch_, static_cast<uint8_t>(use.size)});
    out_.store(RegisterCache::homeOf(use.pointer), use.pointer);
  }
  if (repeat == Form::Repeat::kOnce) return false;
  add(Register::kRcx, -1);
  if (repeat != Form::Repeat::kCounted) {
    leaveIf({repeat == Form::Repeat::kWhileEqual ? kIfUnequal : kIfEqual}, form_->next);
  }
  leaveFor(form_->pc);
  return true;
}

// `branch` is a conditional one that lacks its 8-bit distance. All but those on RCX have a long
// form, and an opposite.
void Emitter::leaveIf(const std::vector<uint8_t>& branch, uint64_t target) {
  constexpr uint8_t kJumpBytes = 5, kJump = 0xe9;
  size_t otherwise = 0;
  if (branch[0] >> 4 == 7) {
    otherwise = out_.putForward({0x0f, static_cast<uint8_t>((branch[0] + 0x10) ^ 1)});
  } else {
    out_.put(branch);
    otherwise = out_.putForward({kJumpBytes, kJump});
  }
  const RegisterCache before = registers_;
  leaveFor(target);
  registers_ = before;
  out_.landHere(otherwise);
}

const uint8_t* recoveryFor(const uint8_t* instruction) {
  int32_t distance = 0;
  const uint8_t* const field = instruction - sizeof distance;
  if (!std::equal(kMarker.begin(), kMarker.end(), field - kMarker.size())) return nullptr;
  std::memcpy(&distance, field, sizeof distance);
  return instruction + distance;
}

}  // namespace sspsim::engine
