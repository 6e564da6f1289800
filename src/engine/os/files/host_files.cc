#include "engine/os/files/host_files.h"

#include <poll.h>

#include <algorithm>
#include <vector>

namespace sspsim::engine {
namespace {

constexpr uint64_t kChunkBytes = 1 << 16;

template <typename Result>
Result checked(Result result) {
  if (result < 0) throw SyscallError{errno};
  return result;
}

// For a stream that another program has made non-blocking, or a call that a signal cut short.
bool mayRetry(int host, int16_t event) {
  if (errno != EAGAIN) return errno == EINTR;
  pollfd wanted{host, event, 0};
  return ::poll(&wanted, 1, -1) > 0;
}

// Short reads would make a run depend on how a pipe was fed, so only a terminal gives them.
uint64_t readHost(int host, Thread& thread, uint64_t buffer, uint64_t size,
                  OpenFile::Offset offset) {
  std::vector<char> chunk(std::min(size, kChunkBytes));
  uint64_t done = 0;
  while (done < size) {
    const size_t wanted = std::min(size - done, chunk.size());
    const ssize_t got =
        offset ? ::pread(host, chunk.data(), wanted, static_cast<off_t>(*offset + done))
               : ::read(host, chunk.data(), wanted);
    if (got < 0 && errno == EAGAIN && mayRetry(host, POLLIN)) continue;
    if (got < 0 && done == 0) throw SyscallError{errno};
    if (got <= 0) break;
    thread.memory().copyOut(buffer + done, chunk.data(), got);
    done += got;
    if (isatty(host) != 0) break;
  }
  return done;
}

// Returns the host's errno, or zero once all is written.
int writeHost(int host, Thread& thread, uint64_t buffer, uint64_t size, OpenFile::Offset offset) {
  std::vector<char> chunk(std::min(size, kChunkBytes));
  for (uint64_t done = 0; done < size;) {
    const size_t wanted = std::min(size - done, chunk.size());
    thread.memory().copyIn(chunk.data(), buffer + done, wanted);
    const ssize_t put =
        offset ? ::pwrite(host, chunk.data(), wanted, static_cast<off_t>(*offset + done))
               : ::write(host, chunk.data(), wanted);
    if (put < 0 && !mayRetry(host, POLLOUT)) return errno;
    done += std::max<ssize_t>(put, 0);
  }
  return 0;
}

}  // namespace

uint64_t Stream::read(Thread& thread, uint64_t buffer, uint64_t size, Offset offset) {
  if (!writable() && offset) throw SyscallError{ESPIPE};
  if (beforeRead_) beforeRead_();
  return host_ < 0 ? 0 : readHost(host_, thread, buffer, size, offset);
}

uint64_t Stream::write(Thread& thread, uint64_t buffer, uint64_t size, Offset offset) {
  if (offset) throw SyscallError{ESPIPE};
  const int error = host_ < 0 ? 0 : writeHost(host_, thread, buffer, size, offset);
  // A reader that has gone must not change what is simulated.
  if (error == 0 || error == EPIPE) return size;
  throw RunFailed(std::string("cannot write the guest's output: ") + std::strerror(error));
}

uint64_t HostFile::read(Thread& thread, uint64_t buffer, uint64_t size, Offset offset) {
  return readHost(host_, thread, buffer, size, offset);
}

uint64_t HostFile::write(Thread& thread, uint64_t buffer, uint64_t size, Offset offset) {
  if (const int error = writeHost(host_, thread, buffer, size, offset)) throw SyscallError{error};
  return size;
}

uint64_t HostFile::seek(int64_t offset, int whence) {
  return checked(::lseek(host_, offset, whence));
}

void HostFile::resize(Thread& /*thread*/, uint64_t size) {
  checked(::ftruncate(host_, static_cast<off_t>(size)));
}

FileStatus HostFile::status() const {
  struct stat host{};
  checked(::fstat(host_, &host));
  return {S_IFREG | (writable() ? 0644U : 0444U), static_cast<uint64_t>(host.st_size), 0};
}

}  // namespace sspsim::engine
