#pragma once

#include "engine/frontend/guest_memory.h"
#include "engine/isa/registers.h"

struct uc_struct;
struct uc_context;

namespace sspsim::engine {

// One Unicorn instance, on the process's memory. Each guest thread has its own.
class Cpu {
 public:
  explicit Cpu(GuestMemory& memory);
  Cpu(const Cpu&) = delete;
  Cpu& operator=(const Cpu&) = delete;
  ~Cpu();

  // Right only in one of Unicorn's own hooks.
  uint64_t rip() const;
  uint64_t get(Register name) const;
  void set(Register name, uint64_t value);
  FloatState floats() const;
  void setFloats(const FloatState& state);
  void resetFloats();
  RegisterSnapshot snapshot() const;
  void checkpoint();
  void rollBack();

  // With `first` above `last`, a hook covers all addresses.
  template <typename Callback>
  void hook(int type, Callback* callback, void* user, uint64_t first = 1, uint64_t last = 0,
            int instruction = 0) {
    addHook(type, reinterpret_cast<void*>(callback), user, first, last, instruction);
  }

  // Throws GuestError once the guest does something that Unicorn refuses.
  [[noreturn]] void run(uint64_t pc);
  // From any callback: the instruction that is running goes no further, and the guest goes on at
  // `pc`. It is a longjmp, so no frame on the way may have anything to destroy.
  [[noreturn]] void jump(uint64_t pc);
  // Not from a memory callback: Unicorn keeps a pointer into its TLB across those.
  // Just before a jump it is safe.
  void flushTlb();

 private:
  void addHook(int type, void* callback, void* user, uint64_t first, uint64_t last,
               int instruction);
  uint64_t read(int id) const;
  void write(int id, uint64_t value);

  uc_struct* uc_ = nullptr;
  void* state_ = nullptr;  // QEMU's CPUState.
  uc_context *scratch_ = nullptr, *checkpoint_ = nullptr;
};

}  // namespace sspsim::engine
