#include "engine/os/files/file_system.h"

#include <common/host_abi.h>
#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <optional>

#include "engine/os/threads/process.h"

namespace sspsim::engine {
namespace {

constexpr uint64_t kChunkBytes = 1 << 16;
constexpr size_t kMostFiles = 256;

// The file's name in the DAX folder, which is empty for the folder itself.
std::optional<std::string> daxName(const std::string& path) {
  const std::string folder = HOST_DAX_FOLDER "/";
  const std::string plain = std::filesystem::path(path).lexically_normal();
  if ((plain + "/").rfind(folder, 0) != 0) return std::nullopt;
  std::string name = plain.substr(std::min(plain.size(), folder.size()));
  if (name.find('/') != std::string::npos) throw SyscallError{ENOENT};
  return name;
}

bool writes(int flags) { return (flags & O_ACCMODE) != O_RDONLY; }

void show(Thread& thread, uint64_t buffer, mode_t mode, uint64_t size, uint64_t number) {
  struct stat shown{};
  shown.st_mode = mode;
  shown.st_rdev = S_ISCHR(mode) ? makedev(136, 0) : 0;
  shown.st_ino = number;
  shown.st_nlink = 1;
  shown.st_size = static_cast<off_t>(size);
  shown.st_blksize = kPageBytes;
  shown.st_blocks = static_cast<blkcnt_t>(roundUp(size, kPageBytes) / 512);
  if (buffer != 0) thread.copyOut(buffer, &shown, sizeof shown);
}

// For a stream that another program has made non-blocking, or a call that a signal cut short.
bool mayRetry(int host, int16_t event) {
  if (errno != EAGAIN) return errno == EINTR;
  pollfd wanted{host, event, 0};
  return ::poll(&wanted, 1, -1) > 0;
}

uint64_t inodeOf(const Dax::File& file) { return file.slot + 2; }

}  // namespace

Files::Files(Process& process, const Streams& streams, Dax& dax, SwapDevice& swap, uint64_t seed)
    : process_(process),
      streams_(streams),
      dax_(dax),
      swap_(swap),
      host_(streams.folders),
      random_(mix(seed)),
      files_{{0, std::make_shared<File>(Kind::kStream, O_RDONLY, streams.in)},
             {1, std::make_shared<File>(Kind::kStream, O_WRONLY, streams.out)},
             {2, std::make_shared<File>(Kind::kStream, O_WRONLY, streams.error)}} {}

Files::File::~File() {
  if (kind == Kind::kHost) ::close(host);
}

Files::Open Files::find(int fd) {
  const auto found = files_.find(fd);
  if (found == files_.end()) throw SyscallError{EBADF};
  return found->second;
}

int Files::open(Thread& thread, const std::string& path, int flags) {
  if (files_.size() >= kMostFiles) throw SyscallError{EMFILE};
  if (const auto name = daxName(path)) return add(openDax(thread, *name, flags));
  if (path == "/dev/null") return add(std::make_shared<File>(Kind::kStream, O_RDWR));
  if (path == SwapDevice::kPath) return add(std::make_shared<File>(Kind::kSwap, flags));
  if (path == "/dev/urandom" || path == "/dev/random") {
    return add(std::make_shared<File>(Kind::kRandom, O_RDONLY));
  }
  if (path == "/proc/sys/kernel/random/uuid") {
    return add(std::make_shared<File>(Kind::kUuid, O_RDONLY));
  }
  if (path.empty()) throw SyscallError{ENOENT};
  return add(std::make_shared<File>(Kind::kHost, flags, host_.open(locate(path), flags)));
}

const std::string& Files::locate(const std::string& path) {
  if (!streams_.locate) return path;
  if (located_.count(path) == 0) {
    process_.onHostStack([&] { located_[path] = streams_.locate(path); });
  }
  return located_.at(path);
}

void Files::resizeDax(Thread& thread, Dax::File& file, uint64_t size) {
  process_.kernel.objects.whileDetached(thread, file.listedName(),
                                        [&] { dax_.resize(thread, file, size); });
}

Files::Open Files::openDax(Thread& thread, const std::string& name, int flags) {
  if (name.empty()) {
    if ((flags & O_TMPFILE) == O_TMPFILE) throw SyscallError{EOPNOTSUPP};
    if (writes(flags)) throw SyscallError{EISDIR};
    return std::make_shared<File>(Kind::kDaxFolder, flags);
  }
  Open file = std::make_shared<File>(Kind::kDax, flags);
  file->dax = dax_.find(name);
  const bool creates = (flags & O_CREAT) != 0;
  if (file->dax == nullptr && !creates) throw SyscallError{ENOENT};
  if (file->dax != nullptr && creates && (flags & O_EXCL) != 0) throw SyscallError{EEXIST};
  if ((flags & O_DIRECTORY) != 0) throw SyscallError{ENOTDIR};
  if (file->dax == nullptr) file->dax = dax_.create(thread, name);
  if ((flags & O_TRUNC) != 0 && writes(flags)) resizeDax(thread, *file->dax, 0);
  return file;
}

int Files::duplicate(int fd) {
  if (files_.size() >= kMostFiles) throw SyscallError{EMFILE};
  return add(find(fd));
}

int Files::duplicateAs(int fd, int as) {
  if (static_cast<size_t>(as) >= kMostFiles) throw SyscallError{EBADF};
  files_[as] = find(fd);
  return as;
}

int Files::add(Open file) {
  int fd = 0;
  while (files_.count(fd) != 0) ++fd;
  files_[fd] = std::move(file);
  return fd;
}

void Files::close(int fd) {
  if (files_.erase(fd) == 0) throw SyscallError{EBADF};
}

int64_t Files::read(Thread& thread, int fd, uint64_t buffer, uint64_t size, int64_t offset) {
  const Open file = find(fd);
  if ((file->flags & O_ACCMODE) == O_WRONLY) throw SyscallError{EBADF};
  switch (file->kind) {
    case Kind::kDax:
    case Kind::kSwap: {
      const uint64_t from = offset < 0 ? file->position : offset;
      const uint64_t got = file->dax ? dax_.read(thread, *file->dax, from, buffer, size)
                                     : swap_.read(thread, from, buffer, size);
      if (offset < 0) file->position = from + got;
      return static_cast<int64_t>(got);
    }
    case Kind::kDaxFolder:
      throw SyscallError{EISDIR};
    case Kind::kRandom:
    case Kind::kUuid:
      return readRandom(thread, *file, buffer, size);
    default:
      if (file->kind == Kind::kStream && !writes(file->flags)) {
        if (offset >= 0) throw SyscallError{ESPIPE};
        locate("");
      }
      return readHost(thread, file->host, buffer, size, offset);
  }
}

// Short reads would make a run depend on how a pipe was fed, so only a terminal gives them.
int64_t Files::readHost(Thread& thread, int host, uint64_t buffer, uint64_t size, int64_t offset) {
  std::vector<char> chunk(std::min(size, kChunkBytes));
  int64_t done = 0;
  while (host >= 0 && static_cast<uint64_t>(done) < size) {
    const size_t wanted = std::min(size - done, chunk.size());
    const ssize_t got = offset < 0 ? ::read(host, chunk.data(), wanted)
                                   : ::pread(host, chunk.data(), wanted, offset + done);
    if (got < 0 && errno == EAGAIN && mayRetry(host, POLLIN)) continue;
    if (got < 0 && done == 0) throw SyscallError{errno};
    if (got <= 0) break;
    thread.copyOut(buffer + done, chunk.data(), got);
    done += got;
    if (isatty(host) != 0) break;
  }
  return done;
}

// Seeded, like getrandom. The DAX folder's state goes in too, so that pools made by successive runs
// get different UUIDs.
int64_t Files::readRandom(Thread& thread, File& file, uint64_t buffer, uint64_t size) {
  const bool uuid = file.kind == Kind::kUuid;
  if (uuid && file.position++ != 0) return 0;
  for (const Dax::Handle& named : dax_.list()) random_ = mix(random_ ^ named->state);
  std::string bytes =
      uuid ? "xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx\n" : std::string(std::min(size, kChunkBytes), 0);
  for (char& byte : bytes) {
    const uint64_t word = mix(random_ += kChecksumSeed);
    if (!uuid) byte = static_cast<char>(word);
    if (uuid && byte == 'x') byte = "0123456789abcdef"[word % 16];
  }
  size = std::min<uint64_t>(size, bytes.size());
  thread.copyOut(buffer, bytes.data(), size);
  return static_cast<int64_t>(size);
}

int64_t Files::write(Thread& thread, int fd, uint64_t buffer, uint64_t size, int64_t offset) {
  const Open file = find(fd);
  if (!writes(file->flags)) throw SyscallError{EBADF};
  if (file->kind == Kind::kDax) {
    uint64_t from = offset < 0 ? file->position : offset;
    if ((file->flags & O_APPEND) != 0) from = file->dax->size;
    process_.kernel.objects.whileDetached(thread, file->dax->listedName(), [&] {
      dax_.write(thread, *file->dax, from, buffer, size);
    });
    if (offset < 0) file->position = from + size;
    return static_cast<int64_t>(size);
  }
  if (file->kind == Kind::kSwap) {
    const uint64_t put = swap_.write(thread, offset < 0 ? file->position : offset, buffer, size);
    if (offset < 0) file->position += put;
    return static_cast<int64_t>(put);
  }
  if (file->kind == Kind::kStream && offset >= 0) throw SyscallError{ESPIPE};
  std::vector<char> chunk(std::min(size, kChunkBytes));
  for (uint64_t done = 0; file->host >= 0 && done < size;) {
    const size_t wanted = std::min(size - done, chunk.size());
    thread.copyIn(chunk.data(), buffer + done, wanted);
    const ssize_t put =
        offset < 0 ? ::write(file->host, chunk.data(), wanted)
                   : ::pwrite(file->host, chunk.data(), wanted, static_cast<off_t>(offset + done));
    if (put < 0 && !mayRetry(file->host, POLLOUT)) {
      if (file->kind == Kind::kHost) throw SyscallError{errno};
      if (errno == EPIPE) break;  // A reader that has gone must not change what is simulated.
      throw RunFailed(std::string("cannot write the guest's output: ") + std::strerror(errno));
    }
    done += std::max<ssize_t>(put, 0);
  }
  return static_cast<int64_t>(size);
}

int64_t Files::seek(int fd, int64_t offset, int whence) {
  const Open file = find(fd);
  if (file->kind == Kind::kHost) {
    const int64_t position = ::lseek(file->host, offset, whence);
    if (position < 0) throw SyscallError{errno};
    return position;
  }
  const bool swap = file->kind == Kind::kSwap;
  if (!swap && !inDaxFolder(fd)) throw SyscallError{ESPIPE};
  const uint64_t end = swap ? SwapDevice::kBytes : (file->dax ? file->dax->size : 0);
  const std::array<uint64_t, 3> origins{0, file->position, end};
  if (whence < SEEK_SET || whence > SEEK_END) throw SyscallError{EINVAL};
  const auto position = static_cast<int64_t>(origins[whence] + offset);
  if (position < 0) throw SyscallError{EINVAL};
  file->position = position;
  return position;
}

void Files::resize(Thread& thread, int fd, int64_t size, bool onlyGrow) {
  const Open file = find(fd);
  if (size < 0 || file->kind == Kind::kStream || file->kind == Kind::kSwap || !writes(file->flags))
    throw SyscallError{EINVAL};
  if (file->kind == Kind::kDax) {
    if (!onlyGrow || static_cast<uint64_t>(size) > file->dax->size) {
      resizeDax(thread, *file->dax, size);
    }
    return;
  }
  struct stat host{};
  if (::fstat(file->host, &host) != 0) throw SyscallError{errno};
  if (onlyGrow && size <= host.st_size) return;
  if (::ftruncate(file->host, size) != 0) throw SyscallError{errno};
}

void Files::sync(Thread& thread, int fd) {
  if (const Dax::Handle file = daxFile(fd)) dax_.sync(thread, *file);
}

// The position is the next slot.
int64_t Files::list(Thread& thread, int fd, uint64_t buffer, uint64_t size) {
  const Open folder = find(fd);
  if (folder->kind != Kind::kDaxFolder) throw SyscallError{ENOTDIR};
  uint64_t done = 0;
  for (const Dax::Handle& file : dax_.list()) {
    if (file->slot < folder->position) continue;
    const uint64_t length = roundUp(offsetof(dirent64, d_name) + file->name.size() + 1, kWordBytes);
    if (done + length > size) {
      if (done == 0) throw SyscallError{EINVAL};
      break;
    }
    folder->position = file->slot + 1;
    dirent64 entry{inodeOf(*file),
                   static_cast<off64_t>(folder->position),
                   static_cast<uint16_t>(length),
                   DT_REG,
                   {}};
    file->name.copy(entry.d_name, Dax::kNameBytes);
    thread.copyOut(buffer + done, &entry, length);
    done += length;
  }
  return static_cast<int64_t>(done);
}

// A stream passes for a pseudo-terminal wherever it goes. glibc then buffers it by line, so what a
// guest printed before a fault is not lost.
void Files::stat(Thread& thread, int fd, uint64_t buffer) {
  const Open file = find(fd);
  if (file->kind == Kind::kDax) {
    show(thread, buffer, S_IFREG | 0666, file->dax->size, inodeOf(*file->dax));
  } else if (file->kind == Kind::kDaxFolder) {
    show(thread, buffer, S_IFDIR | 0777, 0, 1);
  } else if (file->kind == Kind::kHost) {
    struct stat host{};
    if (::fstat(file->host, &host) != 0) throw SyscallError{errno};
    show(thread, buffer, S_IFREG | (writes(file->flags) ? 0644 : 0444), host.st_size, 0);
  } else {
    show(thread, buffer, S_IFCHR | 0620, 0, 0);
  }
}

void Files::stat(Thread& thread, const std::string& path, uint64_t buffer) {
  int fd = -1;
  try {
    fd = open(thread, path, O_RDONLY);
  } catch (const SyscallError& error) {
    if (error.number != EACCES || !HostFolders::isFolder(locate(path))) throw;
    show(thread, buffer, S_IFDIR | 0555, 0, 0);
    return;
  }
  try {
    stat(thread, fd, buffer);
  } catch (const SyscallError&) {
    close(fd);
    throw;
  }
  close(fd);
}

int Files::flags(int fd) { return find(fd)->flags & (O_ACCMODE | O_APPEND); }

Dax::Handle Files::daxFile(int fd) { return find(fd)->dax; }

bool Files::inDaxFolder(int fd) { return daxFile(fd) || find(fd)->kind == Kind::kDaxFolder; }

bool Files::inDaxFolder(const std::string& path) { return daxName(path).has_value(); }

std::string Files::pathFrom(int fd, const std::string& path) {
  if (fd == AT_FDCWD || path.rfind('/', 0) == 0) return path;
  if (find(fd)->kind != Kind::kDaxFolder) throw SyscallError{ENOTDIR};
  return HOST_DAX_FOLDER "/" + path;
}

bool Files::mayChange(const std::string& path) const {
  return inDaxFolder(path) || path == "/dev/null" || path == SwapDevice::kPath ||
         host_.mayChange(path);
}

void Files::remove(Thread& thread, const std::string& path, bool folder) {
  if (const auto name = daxName(path)) {
    if (name->empty()) throw SyscallError{folder ? EBUSY : EISDIR};
    if (folder) throw SyscallError{dax_.find(*name) ? ENOTDIR : ENOENT};
    process_.kernel.objects.whileDetached(thread, *name, [&] { dax_.remove(thread, *name); });
  } else {
    host_.remove(path, folder);
  }
}

void Files::rename(Thread& thread, const std::string& from, const std::string& to) {
  const auto source = daxName(from), target = daxName(to);
  if (source.has_value() != target.has_value()) throw SyscallError{EXDEV};
  if (source && target) {
    if (source->empty() || target->empty()) throw SyscallError{EBUSY};
    // In one order, so that two renames cannot wait for each other.
    const std::string first = std::min(*source, *target), last = std::max(*source, *target);
    Objects& objects = process_.kernel.objects;
    objects.whileDetached(thread, first, [&] {
      objects.whileDetached(thread, last != first ? last : "",
                            [&] { dax_.rename(thread, *source, *target); });
    });
  } else {
    host_.rename(from, to);
  }
}

void Files::makeFolder(const std::string& path) {
  if (const auto name = daxName(path)) throw SyscallError{name->empty() ? EEXIST : EPERM};
  host_.makeFolder(path.empty() ? path : locate(path));
}

}  // namespace sspsim::engine
