#include "engine/base/fiber.h"

#include <cstdlib>

#if !defined(__x86_64__)
#error "the engine needs an x86-64 computer"
#endif

extern "C" {
void sspsim_switch_stack(void** save, void* resume);
void sspsim_start_fiber();
}

// Saves the registers that the System V ABI has a callee keep. A new fiber finds its function in
// r12 and its argument in r13.
asm(R"(
  .pushsection .text
  .globl sspsim_switch_stack, sspsim_start_fiber
  .hidden sspsim_switch_stack, sspsim_start_fiber
sspsim_switch_stack:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret
sspsim_start_fiber:
  mov %r13, %rdi
  call *%r12
  ud2
  .popsection
)");

namespace sspsim::engine {
namespace {

constexpr size_t kStackWords = size_t{1} << 18;

}  // namespace

Fiber::Fiber(std::function<void()> body) : stack_(kStackWords), body_(std::move(body)) {
  mprotect(stack_.data(), 4096, PROT_NONE);
  // Six registers and a return address, which leave the stack aligned to 16 B.
  uintptr_t* frame = stack_.data() + kStackWords - 9;
  frame[2] = reinterpret_cast<uintptr_t>(this);
  frame[3] = reinterpret_cast<uintptr_t>(&Fiber::start);
  frame[6] = reinterpret_cast<uintptr_t>(&sspsim_start_fiber);
  saved_ = frame;
}

void Fiber::start(Fiber* fiber) {
  fiber->body_();
  std::abort();
}

void Fiber::switchTo(Fiber& other) { sspsim_switch_stack(&saved_, other.saved_); }

}  // namespace sspsim::engine
