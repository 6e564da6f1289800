#pragma once

#include <unicorn/unicorn.h>

#include <array>
#include <memory>

#include "engine/os/memory/address_space.h"

namespace sspsim::engine {

// One Unicorn instance, on the shared address space. Each guest thread has its own.
class Cpu {
 public:
  // In the order of their encodings.
  static constexpr std::array<int, 16> kGprs{
      UC_X86_REG_RAX, UC_X86_REG_RCX, UC_X86_REG_RDX, UC_X86_REG_RBX,
      UC_X86_REG_RSP, UC_X86_REG_RBP, UC_X86_REG_RSI, UC_X86_REG_RDI,
      UC_X86_REG_R8,  UC_X86_REG_R9,  UC_X86_REG_R10, UC_X86_REG_R11,
      UC_X86_REG_R12, UC_X86_REG_R13, UC_X86_REG_R14, UC_X86_REG_R15};
  using Registers = std::array<uint64_t, 16 + 2 * 16 + 2 * 8>;

  // All of the registers, as Unicorn keeps them.
  class Context {
   public:
    explicit Context(const Cpu& cpu) { require(uc_context_alloc(cpu.uc_, &context_)); }
    Context(const Context&) = delete;
    Context& operator=(const Context&) = delete;
    ~Context() { uc_context_free(context_); }

   private:
    friend class Cpu;
    uc_context* context_ = nullptr;
  };

  explicit Cpu(AddressSpace& space);
  Cpu(const Cpu&) = delete;
  Cpu& operator=(const Cpu&) = delete;
  ~Cpu() { uc_close(uc_); }

  uint64_t get(int reg) const {
    uint64_t value = 0;
    uc_reg_read(uc_, reg, &value);
    return value;
  }
  void set(int reg, uint64_t value) { uc_reg_write(uc_, reg, &value); }
  // For the vector and x87 registers.
  void getWide(int reg, void* value) const { uc_reg_read(uc_, reg, value); }
  void setWide(int reg, const void* value) { uc_reg_write(uc_, reg, value); }
  void resetFloats();
  void save(Context& context) const { uc_context_save(uc_, context.context_); }
  void restore(const Context& context) { uc_context_restore(uc_, context.context_); }
  // The general, vector and x87 registers.
  Registers registers() const;

  // With `first` above `last`, a hook covers all addresses.
  template <typename Callback>
  void hook(int type, Callback* callback, void* user, uint64_t first = 1, uint64_t last = 0,
            int instruction = 0) {
    uc_hook handle = 0;
    require(uc_hook_add(uc_, &handle, type, reinterpret_cast<void*>(callback), user, first, last,
                        instruction));
  }

  // Returns only if the guest does something that Unicorn refuses.
  uc_err run(uint64_t pc) { return uc_emu_start(uc_, pc, 0, 0, 0); }
  // From any callback: the instruction that is running goes no further, and the guest goes on at
  // `pc`. It is a longjmp, so no frame on the way may have anything to destroy.
  [[noreturn]] void jump(uint64_t pc);
  // Not from a memory callback: Unicorn keeps a pointer into its TLB across those.
  // Just before a jump it is safe.
  void flushTlb() { uc_ctl_flush_tlb(uc_); }
  void answerCpuid();

 private:
  static void require(uc_err error);

  uc_engine* uc_ = nullptr;
  void* state_ = nullptr;  // QEMU's CPUState.
  std::unique_ptr<Context> scratch_;
};

}  // namespace sspsim::engine
