#include "gem5/input_watch.h"

#include <unistd.h>

#include <cerrno>

#include "arch/x86/regs/int.hh"
#include "cpu/thread_context.hh"
#include "gem5/failure.h"
#include "mem/se_translating_port_proxy.hh"
#include "sim/fd_entry.hh"
#include "sim/process.hh"

namespace sspsim::gem5_host {
namespace {

namespace reg = gem5::X86ISA::int_reg;

// x86-64's calls, by what their first arguments are.
// read, fstat, lseek, pread64, readv, dup, dup2 and fcntl
const std::set<uint64_t> kOfDescriptor{0, 5, 8, 17, 19, 32, 33, 72};
// open, stat, lstat and access
const std::set<uint64_t> kOfPath{2, 4, 6, 21};
// openat, newfstatat, faccessat and statx
const std::set<uint64_t> kOfFolderAndPath{257, 262, 269, 332};
constexpr uint64_t kMmap = 9, kGetdents = 78, kGetdents64 = 217, kMapAnonymous = 0x20;
const std::set<std::string> kStdin{"/dev/stdin", "/dev/fd/0", "/proc/self/fd/0"};

// Empty unless the descriptor is of something that the guest opened.
std::string nameOf(gem5::Process& process, int descriptor) {
  if (descriptor < 0 || descriptor >= process.fds->getSize()) return "";
  const auto file = std::dynamic_pointer_cast<gem5::FileFDEntry>((*process.fds)[descriptor]);
  return file ? file->getFileName() : "";
}

}  // namespace

void InputWatch::before(gem5::ThreadContext* thread) {
  if (socket_ < 0) return;
  gem5::Process& process = *thread->getProcessPtr();
  if (firstFolder_.empty()) firstFolder_ = process.tgtCwd;
  const uint64_t number = thread->getReg(reg::Rax);
  const auto descriptor = static_cast<int>(thread->getReg(reg::Rdi));
  if (kOfDescriptor.count(number) != 0 && descriptor == STDIN_FILENO) tell("");
  if (number == kMmap && (thread->getReg(reg::R10) & kMapAnonymous) == 0 &&
      static_cast<int>(thread->getReg(reg::R8)) == STDIN_FILENO) {
    tell("");
  }
  if (number == kGetdents || number == kGetdents64) tell(nameOf(process, descriptor) + "//");
  const bool relative = kOfFolderAndPath.count(number) != 0;
  if (!relative && kOfPath.count(number) == 0) return;

  std::string path;
  const gem5::SETranslatingPortProxy memory(thread);
  if (!memory.tryReadString(path, thread->getReg(relative ? reg::Rsi : reg::Rdi))) return;
  if (kStdin.count(path) != 0 || (path.empty() && descriptor == STDIN_FILENO)) tell("");
  if (kStdin.count(path) != 0 || path.empty()) return;
  if (relative && path[0] != '/' && descriptor >= 0) {
    path = nameOf(process, descriptor) + "/" + path;
  }
  tell(process.tgtCwd == firstFolder_ ? path : process.absolutePath(path, false));
}

void InputWatch::tell(const std::string& path) {
  if (!told_.insert(path).second) return;
  char answer = 0;
  ssize_t got = -1;
  if (::write(socket_, path.c_str(), path.size() + 1) > 0) {
    do {
      got = ::read(socket_, &answer, 1);
    } while (got < 0 && errno == EINTR);
  }
  if (got != 1) failRun("the command that started gem5 has gone");
}

}  // namespace sspsim::gem5_host
