#include "engine/os/files/host_volume.h"

#include <common/host_abi.h>

#include <algorithm>
#include <cstdio>

namespace sspsim::engine {
namespace {

namespace fs = std::filesystem;

class HostFolder : public OpenFolder {
 public:
  HostFolder(int flags, HostVolume& volume, std::shared_ptr<HostFile> file)
      : OpenFolder(flags), volume_(volume), file_(std::move(file)) {}

  FileStatus status() const override { return file_->status(); }
  void changeMode(Thread& thread, mode_t mode) override { file_->changeMode(thread, mode); }
  void changeTimes(const FileTimes& times) override { file_->changeTimes(times); }

 private:
  std::vector<Entry> entries() override { return volume_.list(path(), *file_); }

  HostVolume& volume_;
  const std::shared_ptr<HostFile> file_;
};

}  // namespace

HostVolume::HostVolume(Streams streams, RunLoop& runLoop, AddressSpace& space, const Clocks& clocks)
    : streams_(std::move(streams)),
      runLoop_(runLoop),
      folders_(streams_.folders),
      environment_{folders_, inodes_, space, clocks} {}

void HostVolume::openStreams(FileTable& table) {
  table.add(std::make_shared<Stream>(O_RDONLY, streams_.in, [this] { locate(""); }));
  table.add(std::make_shared<Stream>(O_WRONLY, streams_.out));
  table.add(std::make_shared<Stream>(O_WRONLY, streams_.error));
}

const std::string& HostVolume::locate(const std::string& path) {
  if (!streams_.locate) return path;
  if (located_.count(path) == 0) {
    runLoop_.onHostStack([&] { located_[path] = streams_.locate(path); });
  }
  return located_.at(path);
}

std::shared_ptr<OpenFile> HostVolume::open(Thread& thread, const std::string& path, int flags,
                                           mode_t mode) {
  const std::string file = locate(path);
  const bool creates = (flags & O_CREAT) != 0;
  const bool follows = (flags & O_NOFOLLOW) == 0 && !(creates && (flags & O_EXCL) != 0);
  HostFolders::requireVisible(file, follows);
  const int opened = ::open(file.c_str(), O_PATH | O_CLOEXEC | (follows ? 0 : O_NOFOLLOW));
  if (opened < 0 && errno == ENOENT && creates) return openToChange(thread, file, flags, mode);

  auto found = std::make_shared<HostFile>(O_PATH, HostDescriptor(opened), environment_);
  const FileStatus status = found->status();
  const bool changes = (flags & O_ACCMODE) != O_RDONLY || (flags & O_TRUNC) != 0;
  if (changes && S_ISREG(status.mode) && (flags & (O_EXCL | O_DIRECTORY)) == 0) {
    return openToChange(thread, file, flags & ~O_CREAT, mode);
  }
  checkOpen(path, status, flags);
  if (S_ISDIR(status.mode)) return std::make_shared<HostFolder>(flags, *this, std::move(found));
  if ((flags & O_PATH) != 0) return found;
  if (!S_ISREG(status.mode)) throw SyscallError{EACCES};
  if (changes) return openToChange(thread, file, flags & ~O_EXCL, mode);
  return std::make_shared<HostFile>(
      flags, HostDescriptor(::open(file.c_str(), O_RDONLY | O_CLOEXEC)), environment_);
}

// With O_CREAT, the file does not exist yet.
std::shared_ptr<OpenFile> HostVolume::openToChange(Thread& thread, const std::string& path,
                                                   int flags, mode_t mode) {
  const int kept = flags & (O_ACCMODE | O_CREAT | O_TRUNC | O_APPEND);
  HostDescriptor host(::open(folders_.writableFile(path).c_str(), kept | O_NOFOLLOW | O_CLOEXEC,
                             S_IRUSR | S_IWUSR));
  if ((flags & O_CREAT) != 0) {
    inodes_.forget(host.status());
    checked(::fchmod(host.get(), HostFolders::harmless(mode)));  // The host's umask has no say.
  }
  auto file = std::make_shared<HostFile>(flags, std::move(host), environment_);
  if ((flags & (O_CREAT | O_TRUNC)) != 0) file->noteChange(thread, 0);
  return file;
}

std::vector<OpenFolder::Entry> HostVolume::list(const std::string& path, const HostFile& folder) {
  locate(path + Streams::kListed);
  const fs::path here = folder.descriptor().link();
  std::vector<std::string> names{".", ".."};
  std::error_code error;
  for (fs::directory_iterator next(here, error); !error && next != fs::directory_iterator();
       next.increment(error)) {
    names.push_back(next->path().filename());
  }
  if (error) throw SyscallError{error.value()};
  const std::string dax = fs::path(HOST_DAX_FOLDER).filename();
  const bool isRoot = fs::equivalent(here, "/", error);
  if (isRoot && std::count(names.begin(), names.end(), dax) == 0) names.push_back(dax);
  std::sort(names.begin() + 2, names.end());

  std::vector<OpenFolder::Entry> entries;
  for (const std::string& name : names) {
    struct stat status{};
    if (::fstatat(folder.descriptor().get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0) {
      entries.push_back({name, inodes_.of(status)->number, status.st_mode});
    } else if (isRoot && name == dax) {
      entries.push_back({name, 1, S_IFDIR});
    }
  }
  return entries;
}

void HostVolume::checkAccess(const std::string& path, const FileStatus& status, int wanted) {
  if ((wanted & W_OK) != 0 && !folders_.mayChange(path, S_ISDIR(status.mode))) {
    throw SyscallError{EROFS};
  }
  if (!S_ISLNK(status.mode)) checked(::access(locate(path).c_str(), wanted));
}

void HostVolume::remove(Thread& /*thread*/, const std::string& path, bool folder) {
  checked(
      ::unlinkat(AT_FDCWD, folders_.changeable(path, false).c_str(), folder ? AT_REMOVEDIR : 0));
}

void HostVolume::rename(Thread& /*thread*/, const std::string& from, const std::string& to) {
  const fs::path source = folders_.changeable(from, false);
  checked(::rename(source.c_str(), folders_.changeable(to, false).c_str()));
}

void HostVolume::makeFolder(Thread& /*thread*/, const std::string& path, mode_t mode) {
  const fs::path folder = folders_.changeable(path, false);
  checked(::mkdir(folder.c_str(), S_IRWXU));
  const HostDescriptor made(::open(folder.c_str(), O_RDONLY | O_CLOEXEC));
  inodes_.forget(made.status());
  checked(::fchmod(made.get(), HostFolders::harmless(mode)));
}

}  // namespace sspsim::engine
