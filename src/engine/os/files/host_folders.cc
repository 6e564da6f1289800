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

// A file with a second name may have it outside the folder.
void requireOneName(const struct stat& status) {
  if (!S_ISDIR(status.st_mode) && (!S_ISREG(status.st_mode) || status.st_nlink > 1)) {
    throw SyscallError{EACCES};
  }
}

}  // namespace

// The host's own differ between hosts and between runs.
void HostFolders::requireVisible(const std::string& path, bool follow) {
  for (const std::string& name : {path, resolve(path, follow).string()}) {
    for (const char* hidden : {"/proc/", "/sys/", "/dev/", "/etc/localtime/"}) {
      if ((name + "/").rfind(hidden, 0) == 0) throw SyscallError{ENOENT};
    }
  }
}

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

bool HostFolders::mayChange(const std::string& path, bool folder) const {
  if (writable_.empty()) return false;
  return allows(folder ? resolve(path, true) / "file" : resolve(path, true));
}

fs::path HostFolders::changeable(const std::string& path, bool follow) {
  const std::string before = std::exchange(refused_, path);
  fs::path resolved = resolve(path, follow);
  if (!allows(resolved)) throw SyscallError{EROFS};
  refused_ = before;
  return resolved;
}

fs::path HostFolders::writableFile(const std::string& path) {
  fs::path resolved = changeable(path, true);
  struct stat status{};
  if (::lstat(resolved.c_str(), &status) == 0) requireOneName(status);
  return resolved;
}

void HostFolders::requireChangeable(const HostDescriptor& file) {
  std::error_code error;
  changeable(fs::read_symlink(file.link(), error), false);
  requireOneName(file.status());
}

}  // namespace sspsim::engine
