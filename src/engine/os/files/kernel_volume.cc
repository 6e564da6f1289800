#include "engine/os/files/kernel_volume.h"

#include <filesystem>

#include "engine/os/files/devices.h"
#include "engine/os/files/file_system.h"
#include "engine/os/files/proc_texts.h"
#include "engine/os/files/swap_device.h"
#include "engine/os/loader/program.h"
#include "engine/os/threads/process.h"

namespace sspsim::engine {
namespace {

namespace fs = std::filesystem;

constexpr mode_t kFolder = S_IFDIR | 0555, kText = S_IFREG | 0444, kLink = S_IFLNK | 0777;

class KernelFolder : public OpenFolder {
 public:
  KernelFolder(int flags, FileStatus status, std::function<std::vector<Entry>()> entries)
      : OpenFolder(flags), status_(status), entries_(std::move(entries)) {}

  FileStatus status() const override { return status_; }

 private:
  std::vector<Entry> entries() override { return entries_(); }

  const FileStatus status_;
  const std::function<std::vector<Entry>()> entries_;
};

auto constant(std::string text) {
  return [text = std::move(text)] { return text; };
}

std::string describeUnnamed(OpenFile& file) {
  const FileStatus status = file.status();
  if (S_ISREG(status.mode)) return file.mapped()->name();
  if (S_ISFIFO(status.mode)) return "pipe:[" + std::to_string(status.inode) + "]";
  return S_ISCHR(status.mode) ? "stream:[0]" : "anon_inode:[0]";
}

}  // namespace

void KernelVolume::addDevices(Tree& tree) {
  using Kind = Device::Kind;
  auto& random = services_.get<RandomDevice>();
  for (const auto& [name, kind] : {std::pair("null", Kind::kNull),
                                   {"zero", Kind::kZero},
                                   {"full", Kind::kFull},
                                   {"random", Kind::kRandom},
                                   {"urandom", Kind::kUrandom}}) {
    tree[std::string("/dev/") + name] = {S_IFCHR | 0666, [&random, kind = kind](int flags) {
                                           return std::make_shared<Device>(flags, kind, random);
                                         }};
  }
  tree[SwapDevice::kPath] = {
      S_IFBLK | 0666,
      [this](int flags) { return std::make_shared<SwapFile>(flags, services_.get<SwapDevice>()); }};
  tree["/dev/fd"] = {kLink, {}, constant("/proc/self/fd")};
  tree["/dev/stdin"] = {kLink, {}, constant("/proc/self/fd/0")};
  tree["/dev/stdout"] = {kLink, {}, constant("/proc/self/fd/1")};
  tree["/dev/stderr"] = {kLink, {}, constant("/proc/self/fd/2")};
  tree["/proc/sys/kernel/random/uuid"] = {kText, {}, [&random] { return random.uuid(); }};
}

void KernelVolume::addProcess(Tree& tree, int caller) {
  const std::string id = std::to_string(Process::kId), self = "/proc/" + id + "/";
  auto& files = services_.get<FileSystem>();
  tree["/proc/self"] = {kLink, {}, constant(id)};
  tree["/proc/thread-self"] = {kLink, {}, constant(id + "/task/" + std::to_string(caller))};
  tree[self + "exe"] = {kLink, {}, constant(services_.get<Program>().path())};
  tree[self + "cwd"] = {kLink, {}, [&files] { return files.workingFolder(); }};
  tree[self + "root"] = {kLink, {}, constant("/")};
  tree[self + "fd"] = {kFolder};
  for (const auto& [fd, entry] : services_.get<FileTable>().all()) {
    const auto target = [&files, file = entry.file] {
      return file->path().empty() ? describeUnnamed(*file) : files.absolute(file->path());
    };
    tree[self + "fd/" + std::to_string(fd)] = {kLink, {}, target, entry.file};
  }
  const auto addTexts = [&](const std::string& folder, const std::vector<ProcText>& texts,
                            int thread) {
    for (const ProcText& text : texts) {
      tree[folder + text.path] = {
          kText, {}, [this, make = text.make, thread] { return make(services_, thread); }};
    }
  };
  addTexts("", machineTexts(), 0);
  addTexts(self, processTexts(), Process::kId);
  for (const auto& thread : services_.get<ThreadScheduler>().threads()) {
    if (!thread->isGuests() || thread->state() == Thread::State::kExited) continue;
    addTexts(self + "task/" + std::to_string(thread->id()) + "/", processTexts(), thread->id());
  }
}

KernelVolume::Tree KernelVolume::tree(int caller) {
  Tree all;
  addDevices(all);
  addProcess(all, caller);
  for (const auto& [path, node] : all) {
    fs::path folder = fs::path(path).parent_path();
    while (folder != "/" && all.try_emplace(folder, Node{kFolder}).second) {
      folder = folder.parent_path();
    }
  }
  return all;
}

FileStatus KernelVolume::statusOf(const std::string& path, const Node& node) {
  if (node.open) return node.open(O_PATH)->status();
  uint64_t& inode = inodes_[path];
  if (inode == 0) inode = newInode();
  return {node.mode, 0, inode};
}

std::vector<OpenFolder::Entry> KernelVolume::list(const std::string& folder, int caller) {
  std::vector<OpenFolder::Entry> entries{{".", inodes_.at(folder), S_IFDIR}, {"..", 1, S_IFDIR}};
  for (const auto& [path, node] : tree(caller)) {
    if (fs::path(path).parent_path() != folder) continue;
    entries.push_back({fs::path(path).filename(), statusOf(path, node).inode, node.mode});
  }
  return entries;
}

std::shared_ptr<OpenFile> KernelVolume::follow(Thread& thread, const std::string& link,
                                               const Node& node, const std::string& rest, int flags,
                                               mode_t mode) {
  const std::shared_ptr<OpenFile>& target = node.target;
  if (target == nullptr || S_ISDIR(target->status().mode)) {
    const std::string path = (fs::path(link).parent_path() / node.text()).string() + rest;
    return services_.get<FileSystem>().open(thread, AT_FDCWD, path, flags, mode);
  }
  if (!rest.empty()) throw SyscallError{ENOTDIR};
  const FileStatus status = target->status();
  checkOpen(link, status, flags | (status.device == FileStatus::Device::kHost ? O_PATH : 0));
  const std::shared_ptr<OpenFile> again = target->reopen(flags);
  if (again == nullptr) return target;
  again->path() = target->path();
  if ((flags & O_TRUNC) != 0 && S_ISREG(status.mode)) again->resize(thread, 0);
  return again;
}

std::shared_ptr<OpenFile> KernelVolume::open(Thread& thread, const std::string& path, int flags,
                                             mode_t mode) {
  const Tree all = tree(thread.id());
  std::string known = path;
  while (all.count(known) == 0) known = fs::path(known).parent_path();
  const Node& node = all.at(known);
  if (S_ISLNK(node.mode) && (known != path || (flags & O_NOFOLLOW) == 0)) {
    return follow(thread, known, node, path.substr(known.size()), flags, mode);
  }
  if (known != path) {
    throw SyscallError{!S_ISDIR(node.mode) ? ENOTDIR : ((flags & O_CREAT) != 0 ? EACCES : ENOENT)};
  }
  const FileStatus status = statusOf(path, node);
  checkOpen(path, status, flags);
  std::shared_ptr<OpenFile> file;
  if (node.open) {
    file = node.open(flags);
  } else if (node.text) {
    file = std::make_shared<TextFile>(flags, status, node.text);
  } else {
    file = std::make_shared<KernelFolder>(
        flags, status, [this, path, caller = thread.id()] { return list(path, caller); });
  }
  file->path() = path;
  return file;
}

}  // namespace sspsim::engine
