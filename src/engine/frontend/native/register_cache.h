#pragma once

#include "engine/frontend/native/assembler.h"
#include "engine/isa/form.h"

namespace sspsim::engine {

// While a block is translated: which of the guest's registers the host's register of the same name
// holds at this point of it. Each call emits the moves that it needs, and may overwrite RAX. The
// guest's RSP stays in the context.
class RegisterCache {
 public:
  explicit RegisterCache(Assembler& out) : out_(&out) {}

  static Assembler::Memory homeOf(Register name);

  bool holds(Register general) const { return (held_ & maskOf(general)) != 0; }
  // For an instruction that is about to run.
  void acquire(const RegisterUse& use);
  // The host's register may then be overwritten.
  void release(Register general);
  void releaseVector(unsigned vector);
  // Brings the context up to date, and leaves the host as a function expects to find it.
  void writeBack();
  // The host's flags may then be overwritten. Unless `needed`, the guest's are lost.
  void releaseFlags(bool needed);
  // Brings the context up to date but for these general registers, which the host's then hold.
  void keepOnly(uint16_t general, bool flagsNeeded);
  // The state that keepOnly has left, in the block before.
  void assume(uint16_t general) { held_ = changed_ = general; }
  // After writeBack, and a call. With `changed`, that may have set the guest's registers.
  void noteCall(bool changed);

 private:
  void writeGeneral(uint16_t which);
  void releaseVectors();
  void releaseX87();
  void releaseMxcsr();

  Assembler* out_;
  uint16_t held_ = 0, changed_ = 0, vectorsHeld_ = 0, vectorsChanged_ = 0;
  bool wide_ = false, flagsHeld_ = false, flagsChanged_ = false, x87_ = false, mxcsr_ = false;
};

}  // namespace sspsim::engine
