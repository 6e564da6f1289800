#include "engine/crash/common/processes.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <deque>
#include <new>
#include <utility>

#include "persist/errors.h"

namespace sspsim::engine {
namespace {

constexpr int kPollMilliseconds = 100;

[[noreturn]] void hostRefused(const char* what) {
  throw RunFailed(std::string("crash search cannot ") + what + ": " + std::strerror(errno) +
                  "; try fewer --jobs");
}

// It is killed with this object, and with its parent.
class Child {
 public:
  explicit Child(const std::function<Message()>& work) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) hostRefused("make a pipe");
    const pid_t parent = getpid();
    pid_ = fork();
    if (pid_ == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      _exit(getppid() == parent && send(ends[1], outcomeOf(work)) ? 0 : 1);
    }
    close(ends[1]);
    pipe_ = ends[0];
    if (pid_ > 0) return;
    close(pipe_);
    hostRefused("start a process");
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    close(pipe_);
    if (pid_ == 0) return;
    kill(pid_, SIGKILL);
    reap();
  }

  // Negative once it has ended, which poll() ignores.
  int descriptor() const { return pid_ != 0 ? pipe_ : -1; }

  // When there is something to read. At the end it throws what the work threw.
  void receive() {
    std::array<char, 65536> chunk;
    const ssize_t got = read(pipe_, chunk.data(), chunk.size());
    if (got > 0) bytes_.append(chunk.data(), got);
    if (got > 0 || (got < 0 && errno == EINTR)) return;
    if (const int status = reap(); status != 0) {
      throw RunFailed("a process of crash search ended with " +
                      std::string(WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "an error"));
    }
    const char ending = bytes_.back();
    bytes_.pop_back();
    if (ending == kBadInput) throw BadInput(bytes_);
    if (ending == kFailed) throw RunFailed(bytes_);
  }
  Message answer() { return Message(std::move(bytes_)); }

 private:
  static constexpr char kAnswered = 'a', kBadInput = 'b', kFailed = 'f';

  static std::string outcomeOf(const std::function<Message()>& work) {
    try {
      return work().bytes() + kAnswered;
    } catch (const BadInput& error) {
      return error.what() + std::string(1, kBadInput);
    } catch (const std::exception& error) {
      return error.what() + std::string(1, kFailed);
    }
  }

  static bool send(int descriptor, const std::string& bytes) {
    for (size_t done = 0; done < bytes.size();) {
      const ssize_t put = write(descriptor, bytes.data() + done, bytes.size() - done);
      if (put < 0 && errno != EINTR) return false;
      done += std::max<ssize_t>(put, 0);
    }
    return true;
  }

  int reap() {
    int status = 0;
    while (waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
    }
    pid_ = 0;
    return status;
  }

  pid_t pid_;
  int pipe_;
  std::string bytes_;
};

std::vector<Message> inChildren(size_t count, const std::function<Message()>& work,
                                const std::function<void()>& whileWaiting) {
  std::deque<Child> children;
  for (size_t i = 0; i < count; ++i) children.emplace_back(work);
  std::vector<pollfd> pipes(count);
  const auto running = [](const Child& child) { return child.descriptor() >= 0; };
  while (std::any_of(children.begin(), children.end(), running)) {
    for (size_t i = 0; i < count; ++i) pipes[i] = {children[i].descriptor(), POLLIN, 0};
    if (poll(pipes.data(), count, kPollMilliseconds) <= 0) whileWaiting();
    for (size_t i = 0; i < count; ++i) {
      if (pipes[i].revents != 0) children[i].receive();
    }
  }
  std::vector<Message> answers;
  answers.reserve(count);
  for (Child& child : children) answers.push_back(child.answer());
  return answers;
}

}  // namespace

Message inChild(const std::function<Message()>& work, const std::function<void()>& poll) {
  return std::move(inChildren(1, work, poll).front());
}

SharedWork::SharedWork(size_t count, size_t runLength) : count_(count), runLength_(runLength) {
  void* memory =
      mmap(nullptr, sizeof(Counts), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) hostRefused("share memory");
  counts_ = new (memory) Counts;
}

SharedWork::~SharedWork() { munmap(counts_, sizeof(Counts)); }

std::vector<Message> SharedWork::share(unsigned jobs, const std::function<Message()>& work,
                                       const std::function<void(uint64_t)>& progress) {
  const size_t runs = (count_ + runLength_ - 1) / runLength_;
  return inChildren(std::min<size_t>(jobs, runs), work, [&] { progress(counts_->done); });
}

std::optional<SharedWork::Run> SharedWork::take() {
  const size_t first = counts_->taken.fetch_add(runLength_);
  if (first >= count_) return std::nullopt;
  return Run{first, std::min(first + runLength_, count_)};
}

}  // namespace sspsim::engine
