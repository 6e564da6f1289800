/* Fits libpmemobj to the simulated machine, from the outside. */
#include <common/host.h>
#include <libpmemobj.h>
#include <ssp_runtime.h>

/* In a pool file, after the header's page and the layout's name. The lanes hold the logs. */
struct descriptor {
  uint64_t lanes_offset, lanes, heap_offset;
};

static PMEMobjpool* attribute_lanes(PMEMobjpool* pool) {
  if (!pool || !ssp_simulated) return pool;
  const struct descriptor* found = (void*)((char*)pool + HOST_PAGE + PMEMOBJ_MAX_LAYOUT);
  host_attribute((char*)pool + found->lanes_offset, found->heap_offset - found->lanes_offset,
                 HOST_LOG);
  return pool;
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names for --wrap.
__typeof__(pmemobj_create) __real_pmemobj_create;
__typeof__(pmemobj_open) __real_pmemobj_open;

/* For remote replicas. glibc's own would need shared libraries, and warns of that at each link. */
void* __wrap_dlopen(const char* path, int flags) {
  (void)path;
  (void)flags;
  return NULL;
}

PMEMobjpool* __wrap_pmemobj_create(const char* path, const char* layout, size_t size, mode_t mode) {
  return attribute_lanes(__real_pmemobj_create(path, layout, size, mode));
}

PMEMobjpool* __wrap_pmemobj_open(const char* path, const char* layout) {
  host_note(HOST_NOTE_OPENING, 0);
  PMEMobjpool* pool = attribute_lanes(__real_pmemobj_open(path, layout));
  host_note(HOST_NOTE_OPENED, 0);
  return pool;
}
// NOLINTEND(bugprone-reserved-identifier)
