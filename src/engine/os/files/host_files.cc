#include "engine/os/files/host_files.h"

#include <sys/sysmacros.h>

#include <algorithm>
#include <climits>
#include <vector>

namespace sspsim::engine {
namespace {

constexpr uint64_t kChunkBytes = 1 << 16;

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
    try {
      thread.memory().copyOut(buffer + done, chunk.data(), got);
    } catch (const SyscallError&) {
      if (!offset) ::lseek(host, -got, SEEK_CUR);
      if (done == 0) throw;
      break;
    }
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

// It passes for a terminal wherever it goes. glibc then buffers it by line, so what a guest printed
// before a fault is not lost.
FileStatus Stream::status() const {
  constexpr unsigned kPseudoTerminals = 136;
  FileStatus status{S_IFCHR | 0620};
  status.special = makedev(kPseudoTerminals, 0);
  return status;
}

uint64_t Stream::read(Thread& thread, uint64_t buffer, uint64_t size, Offset offset) {
  if (offset) throw SyscallError{ESPIPE};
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

HostFile::HostFile(int flags, HostDescriptor host, const Environment& environment)
    : OpenFile(flags),
      host_(std::move(host)),
      environment_(environment),
      inode_(environment.inodes.of(host_.status())) {}

// A regular file's time is an input, by which Python judges its compiled modules, for instance. A
// folder's time, size and links would show what earlier runs have left in it.
FileStatus HostFile::status() const {
  const struct stat host = host_.status();
  const bool folder = S_ISDIR(host.st_mode);
  return {host.st_mode,
          folder ? kPageBytes : static_cast<uint64_t>(host.st_size),
          inode_->number,
          FileStatus::Device::kHost,
          inode_->times.value_or(folder ? FileTimes{} : FileTimes{host.st_mtim, host.st_mtim}),
          folder ? std::min<nlink_t>(host.st_nlink, 1) : host.st_nlink,
          host.st_rdev};
}

void HostFile::setFlags(int flags) {
  checked(::fcntl(host_.get(), F_SETFL, flags & O_APPEND));
  OpenFile::setFlags(flags);
}

void HostFile::noteChange(const Thread& thread, uint64_t from, uint64_t to) {
  const timespec now = environment_.clocks.wallTime(thread);
  inode_->times = {inode_->times ? inode_->times->accessed : now, now};
  if (const std::shared_ptr<HostPages> pages = inode_->pages.lock()) pages->refresh(from, to);
}

uint64_t HostFile::read(Thread& thread, uint64_t buffer, uint64_t size, Offset offset) {
  return readHost(host_.get(), thread, buffer, size, offset);
}

uint64_t HostFile::write(Thread& thread, uint64_t buffer, uint64_t size, Offset offset) {
  const uint64_t from =
      (flags() & O_APPEND) != 0 ? status().size : (offset ? *offset : seek(0, SEEK_CUR));
  const int error = writeHost(host_.get(), thread, buffer, size, offset);
  if (size != 0) noteChange(thread, from, from + size);
  if (error != 0) throw SyscallError{error};
  return size;
}

uint64_t HostFile::seek(int64_t offset, int whence) {
  return checked(::lseek(host_.get(), offset, whence));
}

uint64_t HostFile::bytesReady() {
  return status().size - std::min(status().size, seek(0, SEEK_CUR));
}

void HostFile::resize(Thread& thread, uint64_t size) {
  checked(::ftruncate(host_.get(), static_cast<off_t>(size)));
  noteChange(thread, size);
}

std::shared_ptr<OpenFile> HostFile::reopen(int flags) {
  if (!S_ISREG(status().mode)) return nullptr;
  if (((flags & O_ACCMODE) != O_RDONLY || (flags & O_TRUNC) != 0) && !writable()) {
    environment_.folders.requireChangeable(host_);
  }
  const int kept = flags & (O_ACCMODE | O_APPEND | O_PATH);
  return std::make_shared<HostFile>(
      flags, HostDescriptor(::open(host_.link().c_str(), kept | O_CLOEXEC)), environment_);
}

std::string HostFile::linkTarget() {
  if (!S_ISLNK(status().mode)) throw SyscallError{EINVAL};
  std::string target(PATH_MAX, 0);
  target.resize(checked(::readlinkat(host_.get(), "", target.data(), target.size())));
  return target;
}

std::shared_ptr<MappedFile> HostFile::mapped() {
  std::shared_ptr<HostPages> pages = inode_->pages.lock();
  if (pages != nullptr) return pages;
  std::error_code error;
  const std::filesystem::path name = std::filesystem::weakly_canonical(path(), error);
  inode_->pages = pages = std::make_shared<HostPages>(
      name, environment_.space, HostDescriptor(::fcntl(host_.get(), F_DUPFD_CLOEXEC, 0)));
  return pages;
}

void HostFile::changeMode(Thread& /*thread*/, mode_t mode) {
  if (!writable()) environment_.folders.requireChangeable(host_);
  checked(::chmod(host_.link().c_str(), HostFolders::harmless(mode)));
}

void HostFile::changeTimes(const FileTimes& times) {
  if (!writable()) environment_.folders.requireChangeable(host_);
  const std::array<timespec, 2> both{times.accessed, times.modified};
  checked(::utimensat(AT_FDCWD, host_.link().c_str(), both.data(), 0));
  inode_->times = times;
}

}  // namespace sspsim::engine
