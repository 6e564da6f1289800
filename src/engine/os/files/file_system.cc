#include "engine/os/files/file_system.h"

#include <common/host_abi.h>

#include <algorithm>
#include <optional>

#include "engine/os/files/host_files.h"

namespace sspsim::engine {
namespace {

constexpr const char* kNullPath = "/dev/null";

// The file's name in the DAX folder, which is empty for the folder itself.
std::optional<std::string> daxName(const std::string& path) {
  const std::string folder = HOST_DAX_FOLDER "/";
  const std::string plain = std::filesystem::path(path).lexically_normal();
  if ((plain + "/").rfind(folder, 0) != 0) return std::nullopt;
  std::string name = plain.substr(std::min(plain.size(), folder.size()));
  if (name.find('/') != std::string::npos) throw SyscallError{ENOENT};
  return name;
}

}  // namespace

FileSystem::FileSystem(Streams streams, RunLoop& runLoop, Dax& dax, const FileGuards& guards,
                       SwapDevice& swap, RandomDevice& random)
    : streams_(std::move(streams)),
      runLoop_(runLoop),
      dax_(dax),
      guards_(guards),
      swap_(swap),
      random_(random),
      host_(streams_.folders) {}

void FileSystem::openStreams(FileTable& table) {
  table.add(std::make_shared<Stream>(O_RDONLY, streams_.in, [this] { locate(""); }));
  table.add(std::make_shared<Stream>(O_WRONLY, streams_.out));
  table.add(std::make_shared<Stream>(O_WRONLY, streams_.error));
}

std::shared_ptr<OpenFile> FileSystem::open(Thread& thread, const std::string& path, int flags) {
  if (const auto name = daxName(path)) return openDax(thread, *name, flags);
  if (path == kNullPath) return std::make_shared<Stream>(O_RDWR, -1);
  if (path == SwapDevice::kPath) return std::make_shared<SwapFile>(flags, swap_);
  if (path == "/dev/urandom" || path == "/dev/random") return std::make_shared<RandomFile>(random_);
  if (path == "/proc/sys/kernel/random/uuid") return std::make_shared<UuidFile>(random_);
  if (path.empty()) throw SyscallError{ENOENT};
  return std::make_shared<HostFile>(flags, host_.open(locate(path), flags));
}

const std::string& FileSystem::locate(const std::string& path) {
  if (!streams_.locate) return path;
  if (located_.count(path) == 0) {
    runLoop_.onHostStack([&] { located_[path] = streams_.locate(path); });
  }
  return located_.at(path);
}

std::shared_ptr<OpenFile> FileSystem::openDax(Thread& thread, const std::string& name, int flags) {
  const bool writes = (flags & O_ACCMODE) != O_RDONLY, creates = (flags & O_CREAT) != 0;
  if (name.empty()) {
    if ((flags & O_TMPFILE) == O_TMPFILE) throw SyscallError{EOPNOTSUPP};
    if (writes) throw SyscallError{EISDIR};
    return std::make_shared<DaxFolder>(flags, dax_);
  }
  Dax::Handle file = dax_.find(name);
  if (file == nullptr && !creates) throw SyscallError{ENOENT};
  if (file != nullptr && creates && (flags & O_EXCL) != 0) throw SyscallError{EEXIST};
  if ((flags & O_DIRECTORY) != 0) throw SyscallError{ENOTDIR};
  if (file == nullptr) file = dax_.create(thread, name);
  auto opened = std::make_shared<DaxFile>(flags, dax_, guards_, std::move(file));
  if ((flags & O_TRUNC) != 0 && writes) opened->resize(thread, 0);
  return opened;
}

FileStatus FileSystem::status(Thread& thread, const std::string& path) {
  try {
    return open(thread, path, O_RDONLY)->status();
  } catch (const SyscallError& error) {
    if (error.number != EACCES || !HostFolders::isFolder(locate(path))) throw;
    return {S_IFDIR | 0555, 0, 0};
  }
}

bool FileSystem::inDaxFolder(const std::string& path) { return daxName(path).has_value(); }

std::string FileSystem::resolve(const FileTable& table, int folder, const std::string& path) {
  if (folder == AT_FDCWD || path.rfind('/', 0) == 0) return path;
  if (!DaxFolder::is(*table.at(folder))) throw SyscallError{ENOTDIR};
  return HOST_DAX_FOLDER "/" + path;
}

bool FileSystem::mayChange(const std::string& path) const {
  return inDaxFolder(path) || path == kNullPath || path == SwapDevice::kPath ||
         host_.mayChange(path);
}

void FileSystem::remove(Thread& thread, const std::string& path, bool folder) {
  const auto name = daxName(path);
  if (!name) return host_.remove(path, folder);
  if (name->empty()) throw SyscallError{folder ? EBUSY : EISDIR};
  if (folder) throw SyscallError{dax_.find(*name) ? ENOTDIR : ENOENT};
  guards_.whileUnused(thread, *name, [&] { dax_.remove(thread, *name); });
}

void FileSystem::rename(Thread& thread, const std::string& from, const std::string& to) {
  const auto source = daxName(from), target = daxName(to);
  if (!source && !target) return host_.rename(from, to);
  if (!source || !target) throw SyscallError{EXDEV};
  if (source->empty() || target->empty()) throw SyscallError{EBUSY};
  // In one order, so that two renames cannot wait for each other.
  const std::string first = std::min(*source, *target), last = std::max(*source, *target);
  guards_.whileUnused(thread, first, [&] {
    guards_.whileUnused(thread, last != first ? last : "",
                        [&] { dax_.rename(thread, *source, *target); });
  });
}

void FileSystem::makeFolder(const std::string& path) {
  if (const auto name = daxName(path)) throw SyscallError{name->empty() ? EEXIST : EPERM};
  host_.makeFolder(path.empty() ? path : locate(path));
}

}  // namespace sspsim::engine
