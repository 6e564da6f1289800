#pragma once

#include "engine/frontend/native/context.h"
#include "engine/frontend/native/register_cache.h"

namespace sspsim::engine {

// Turns a block's instructions into the host's. How they reach memory, and how the block is left,
// is for the two translators that derive from it.
class Emitter {
 public:
  virtual ~Emitter() = default;

 protected:
  using Memory = Assembler::Memory;
  // An instruction that may raise an exception, and the state in which it would.
  struct Recovery {
    size_t marker;
    RegisterCache registers;
    const Form* form;
  };

  static constexpr Memory kJumpTarget = Assembler::inContext(offsetof(Context, jumpTarget));

  // `scratch` is the register that it may take at any time.
  explicit Emitter(Register scratch) : scratch_(scratch) {}

  // Of form_. Returns whether its code leaves the block.
  bool translateForm();
  // `to` is not the scratch register, unless the address is only a base.
  void computeAddress(Register to, const Address& address);
  void emitInstruction(const RegisterUse& use);
  void moveStack();

  // An instruction that the host executes, with its accesses.
  virtual void execute() = 0;
  // Leaves an indirect one's target in the context, and pushes a call's return address.
  virtual void prepareJump() = 0;
  // One that the front end carries out. Returns whether its code leaves the block.
  virtual bool carryOut() = 0;
  // Without a target, for the context's.
  virtual void leaveFor(std::optional<uint64_t> target) = 0;

  const Register scratch_;
  Assembler out_;
  RegisterCache registers_{out_};
  const Form* form_ = nullptr;
  std::vector<Recovery> recoveries_;

 private:
  void giveSpecialInputs(const MemoryUse& use);
  void add(Register name, int32_t amount);
  bool translateString();
  void leaveIf(const std::vector<uint8_t>& branch, uint64_t target);
};

// Where to go on from an instruction of translated code that has raised an exception; null if that
// instruction cannot raise one.
const uint8_t* recoveryFor(const uint8_t* instruction);

}  // namespace sspsim::engine
