#include "engine/os/files/host_folders.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "engine/isa/syscall_abi.h"
#include "persist/errors.h"

namespace sspsim::engine {
namespace {

namespace fs = std::filesystem;

int require(int result) {
  if (result < 0) throw SyscallError{errno};
  return result;
}

// The last name need not exist. If it is a link that leads nowhere, it stays.
fs::path resolve(const std::string& path, bool follow) {
  std::error_code error;
  fs::path whole = fs::absolute(path, error);
  if (error) throw SyscallError{ENOENT};
  if (!whole.has_filename()) whole = whole.parent_path();
  if (follow || whole.filename() == "." || whole.filename() == "..") {
    fs::path resolved = fs::canonical(whole, error);
    if (!error) return resolved;
  }
  const fs::path folder = fs::canonical(whole.parent_path(), error);
  if (error) throw SyscallError{error.value()};
  if (!fs::is_directory(folder, error)) throw SyscallError{ENOTDIR};
  return folder / whole.filename();
}

// They differ between hosts and between runs.
void requireVisible(const std::string& path) {
  for (const std::string& name : {path, resolve(path, true).string()}) {
    for (const char* hidden : {"/proc/", "/sys/", "/dev/", "/etc/localtime"}) {
      if (name.rfind(hidden, 0) == 0) throw SyscallError{ENOENT};
    }
  }
}

}  // namespace

HostFolders::HostFolders(const std::vector<std::string>& writable) {
  for (const std::string& folder : writable) {
    std::error_code error;
    writable_.push_back(fs::canonical(folder, error));
    if (error || !fs::is_directory(writable_.back(), error)) {
      throw BadInput("--allow-write " + folder + " is not a folder; make it first");
    }
  }
}

bool HostFolders::allows(const fs::path& resolved) const {
  return std::any_of(writable_.begin(), writable_.end(), [&](const fs::path& folder) {
    const auto [rest, below] =
        std::mismatch(folder.begin(), folder.end(), resolved.begin(), resolved.end());
    return rest == folder.end() && below != resolved.end();
  });
}

bool HostFolders::mayChange(const std::string& path) const {
  if (writable_.empty()) return false;
  return allows(isFolder(path) ? resolve(path, true) / "file" : resolve(path, true));
}

fs::path HostFolders::changeable(const std::string& path, bool follow) {
  const std::string before = std::exchange(refused_, path);
  fs::path resolved = resolve(path, follow);
  if (!allows(resolved)) throw SyscallError{EROFS};
  refused_ = before;
  return resolved;
}

bool HostFolders::isFolder(const std::string& path) {
  requireVisible(path);
  struct stat status{};
  require(::stat(path.c_str(), &status));
  if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)) throw SyscallError{EACCES};
  return S_ISDIR(status.st_mode);
}

int HostFolders::open(const std::string& path, int flags) {
  if ((flags & O_ACCMODE) == O_RDONLY && (flags & (O_CREAT | O_TRUNC)) == 0) {
    if (isFolder(path)) throw SyscallError{EACCES};
    return require(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  }
  const fs::path resolved = changeable(path, true);
  struct stat status{};
  if (::lstat(resolved.c_str(), &status) == 0) {
    if (S_ISDIR(status.st_mode)) throw SyscallError{EISDIR};
    // A file with a second name may have it outside the folder.
    if (!S_ISREG(status.st_mode) || status.st_nlink > 1) throw SyscallError{EACCES};
  }
  const int kept = flags & (O_ACCMODE | O_CREAT | O_EXCL | O_TRUNC | O_APPEND);
  return require(::open(resolved.c_str(), kept | O_NOFOLLOW | O_CLOEXEC, 0666));
}

void HostFolders::remove(const std::string& path, bool folder) {
  require(::unlinkat(AT_FDCWD, changeable(path, false).c_str(), folder ? AT_REMOVEDIR : 0));
}

void HostFolders::rename(const std::string& from, const std::string& to) {
  const fs::path source = changeable(from, false);
  require(::rename(source.c_str(), changeable(to, false).c_str()));
}

void HostFolders::makeFolder(const std::string& path) {
  std::error_code error;
  if (fs::exists(path, error)) throw SyscallError{EEXIST};
  require(::mkdir(changeable(path, false).c_str(), 0777));
}

}  // namespace sspsim::engine
