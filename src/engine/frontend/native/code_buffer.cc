#include "engine/frontend/native/code_buffer.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "engine/frontend/native/emitter.h"
#include "persist/parameters.h"

namespace sspsim::engine {
namespace {

constexpr size_t kBytes = 512 * kMiB, kAlignment = 16;

[[gnu::tls_model("initial-exec")]] thread_local CodeBuffer* newest = nullptr;
std::array<struct sigaction, NSIG> displaced{};

// Another handler may have been installed since the last time, such as Python's faulthandler.
void install(void (*handler)(int, siginfo_t*, void*)) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  struct sigaction ours{};
  ours.sa_sigaction = handler;
  ours.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (const int signal : {SIGFPE, SIGILL, SIGSEGV}) {
    struct sigaction before{};
    sigaction(signal, &ours, &before);
    if (before.sa_sigaction != handler) displaced.at(signal) = before;
  }
}

}  // namespace

CodeBuffer::CodeBuffer() : bytes_(kBytes), used_(kAlignment), older_(newest) {
  if (mprotect(bytes_.data(), kBytes, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) {
    throw RunFailed(
        "this computer forbids executable memory, which the engine needs for the guest");
  }
  install(onSignal);
  newest = this;
}

CodeBuffer::~CodeBuffer() {
  CodeBuffer** link = &newest;
  while (*link != this) link = &(*link)->older_;
  *link = older_;
}

uint8_t* CodeBuffer::add(const std::vector<uint8_t>& code) {
  if (code.size() > kBytes - used_) {
    throw GuestError("the guest's code has outgrown " + std::to_string(kBytes / kMiB) +
                     " MiB once translated, counting each time that it was rewritten");
  }
  uint8_t* const start = &bytes_[used_];
  std::copy(code.begin(), code.end(), start);
  used_ += roundUp(code.size(), kAlignment);
  return start;
}

// NOLINTBEGIN(performance-no-int-to-ptr)
void CodeBuffer::onSignal(int signal, siginfo_t* info, void* interrupted) {
  greg_t* const registers = static_cast<ucontext_t*>(interrupted)->uc_mcontext.gregs;
  const bool sent = info->si_code <= 0;
  for (const CodeBuffer* buffer = newest; buffer != nullptr && !sent; buffer = buffer->older_) {
    const uint64_t offset = registers[REG_RIP] - reinterpret_cast<greg_t>(buffer->bytes_.data());
    if (offset < kAlignment || offset >= buffer->used_) continue;
    const uint8_t* const recovery = recoveryFor(&buffer->bytes_[offset]);
    if (recovery == nullptr) break;
    Context& context = *reinterpret_cast<Context*>(registers[REG_RSP]);
    context.trapSignal = signal;
    context.trapCode = info->si_code;
    registers[REG_RIP] = reinterpret_cast<greg_t>(recovery);
    return;
  }
  // It is not the guest's. A fault comes again when this returns, to the handler that was there.
  const struct sigaction before = std::exchange(displaced[signal], {});
  sigaction(signal, &before, nullptr);
  if (sent) raise(signal);
}
// NOLINTEND(performance-no-int-to-ptr)

}  // namespace sspsim::engine
