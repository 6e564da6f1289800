#include "engine/crash/software/object_model.h"

#include <cerrno>

#include "engine/modules/pmo/objects.h"

namespace sspsim::engine {
namespace {

// What an object shows after recovery, as a list of the pages that are not zeros.
struct Found {
  std::optional<ObjectContents> contents;
  std::string violation;
};

Found readBack(Services& services, Thread& thread, const std::string& name,
               const std::string& key) {
  std::shared_ptr<Attachment> object;
  try {
    object = services.get<Objects>().openWithKey(thread, name, key);
  } catch (const SyscallError& error) {
    if (error.number == ENOENT) return {};
    return {std::nullopt, std::string("it cannot be attached: ") + std::strerror(error.number)};
  }
  auto& clock = services.get<GuestClock>();
  const bool timed = clock.timed();
  clock.setTimed(false);
  Found found{ObjectContents{key, object->stored.size(), {}}, ""};
  for (uint64_t page = 0; page < object->stored.size() / kPageBytes; ++page) {
    if (object->stored.neverWritten(page)) continue;
    const PageData* bytes = object->readPage(thread, page);
    if (bytes == nullptr) {
      found.violation = "page " + std::to_string(page) + " fails its integrity check";
      break;
    }
    found.contents->pages[page] = std::make_shared<PageData>(*bytes);
  }
  clock.setTimed(timed);
  return found;
}

// Empty if there is none.
std::string difference(const std::optional<ObjectContents>& found,
                       const std::optional<ObjectContents>& wanted) {
  if (!found || !wanted) return found ? "it exists" : (wanted ? "it is lost" : "");
  if (found->size != wanted->size) return "its size is " + std::to_string(found->size);
  for (const ObjectContents* either : {&*found, &*wanted}) {
    for (const auto& [page, bytes] : either->pages) {
      if (found->at(page) != wanted->at(page)) return "page " + std::to_string(page) + " differs";
    }
  }
  return "";
}

}  // namespace

const PageData& ObjectContents::at(uint64_t page) const {
  static constexpr PageData kZeros{};
  const auto found = pages.find(page);
  return found != pages.end() ? *found->second : kZeros;
}

void ObjectChange::applyTo(std::optional<ObjectContents>& object) const {
  if (kind == Kind::kCreate) object = contents;
  if (kind == Kind::kDestroy) object.reset();
  if (kind != Kind::kSync || !object) return;
  for (const auto& [page, bytes] : contents.pages) object->pages[page] = bytes;
}

std::string inspectObjects(Services& services, Thread& thread, ExpectedObjects& objects) {
  for (auto& [name, expected] : objects) {
    std::optional<ObjectContents> after = expected.acknowledged;
    const ObjectChange* change = std::exchange(expected.inDoubt, nullptr);
    if (change != nullptr) change->applyTo(after);
    const std::string key =
        after ? after->key : (expected.acknowledged ? expected.acknowledged->key : "none");
    const Found found = readBack(services, thread, name, key);
    const std::string subject = "the object " + name;
    if (!found.violation.empty()) return subject + " is unusable: " + found.violation;
    const std::string fromOld = difference(found.contents, expected.acknowledged);
    if (fromOld.empty()) continue;
    if (change == nullptr)
      return subject + " is not as its last completed call left it: " + fromOld;
    const std::string fromNew = difference(found.contents, after);
    if (!fromNew.empty()) {
      return subject + " is neither as before the call that was under way (" + fromOld +
             ") nor as after it (" + fromNew + ")";
    }
    expected.acknowledged = std::move(after);
  }
  return "";
}

}  // namespace sspsim::engine
