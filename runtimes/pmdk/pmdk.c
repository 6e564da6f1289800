/* runtime.h in terms of libpmemobj's public interface. A logical address is an offset in the pool,
 * plus a constant. */
#include <common/host.h>
#include <errno.h>
#include <libpmem.h>
#include <libpmemobj.h>
#include <pthread.h>
#include <runtime.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define POOL HOST_DAX_FOLDER "/pmdk.pool"
#define DRAFT POOL ".new"
#define LAYOUT "sspsim"
#define LOGICAL_BASE 0x300000000000ULL
/* The header, the lanes and the first zone's records. */
#define OVERHEAD (8u << 20)

/* One for each number of lines up to 8, and then four for each doubling. */
#define CLASSES 112
#define EARLY_CLASSES 36
#define RUN_BYTES (240u << 10)

static PMEMobjpool* pool;
static uint64_t pool_id;
static atomic_uint class_ids[CLASSES];
static bool drop_flush, drop_fence;
/* A transaction that only reads never reaches the library. */
static __thread bool begun;
static __thread bool snapshotting;

static void* direct(const void* logical) {
  return (char*)pool + ((uintptr_t)logical - LOGICAL_BASE);
}

static _Noreturn void fail(const char* action) {
  host_die("libpmemobj cannot %s: %s", action, pmemobj_errormsg());
}

static size_t class_bytes(unsigned index) {
  return (index < 8 ? index + 1 : (size_t)(index % 4 + 5) << (index / 4 - 1)) * HOST_LINE;
}

static unsigned class_of(size_t size) {
  const size_t last_line = (size ? size - 1 : 0) / HOST_LINE;
  if (last_line < 8) return (unsigned)last_line;
  const unsigned shift = 61 - (unsigned)__builtin_clzll(last_line);
  return 4 * shift + (unsigned)(last_line >> shift);
}

/* The library's own classes put a header before each block, which would spoil its alignment. */
static unsigned class_id(unsigned index) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  if (class_ids[index]) return class_ids[index];
  pthread_mutex_lock(&lock);
  if (!class_ids[index]) {
    const size_t bytes = class_bytes(index);
    struct pobj_alloc_class_desc class = {
        .unit_size = bytes,
        .alignment = HOST_LINE,
        .units_per_block = bytes < RUN_BYTES ? (unsigned)(RUN_BYTES / bytes) : 1,
        .header_type = POBJ_HEADER_NONE};
    if (pmemobj_ctl_set(pool, "heap.alloc_class.new.desc", &class)) fail("add a size class");
    class_ids[index] = class.class_id;
  }
  pthread_mutex_unlock(&lock);
  return class_ids[index];
}

/* A crash in pmemobj_create leaves a file that is no pool, so it gets its name afterwards. */
static void create(void) {
  unlink(DRAFT);
  pool = pmemobj_create(DRAFT, LAYOUT, host_parameter("runtime.pool_size") + OVERHEAD, 0600);
  if (!pool && errno == ENOSPC) host_refuse_pool();
  if (!pool) fail("create the pool");
  if (rename(DRAFT, POOL)) host_die("cannot name the pool: %s", strerror(errno));
}

void rt_open(void) {
  if (access(POOL, F_OK)) {
    create();
  } else if (!(pool = pmemobj_open(POOL, LAYOUT))) {
    fail("open the pool");
  }
  pool_id = pmemobj_oid(pool).pool_uuid_lo;
  /* The library reuses a part-filled run only if it knows the class when it first meets it. */
  for (unsigned index = 0; index < EARLY_CLASSES; index++) class_id(index);
  drop_flush = host_fault("pmdk_drop_flush");
  drop_fence = host_fault("pmdk_drop_fence");
}

void rt_start(void) {}

void rt_close(void) { pmemobj_close(pool); }

/* The library's root is a page larger, so that ours can be aligned. */
size_t rt_root_size(void) {
  const size_t size = pmemobj_root_size(pool);
  return size ? size - HOST_PAGE : 0;
}

void* rt_root(size_t size) {
  if (size > PMEMOBJ_MAX_ALLOC_SIZE) return NULL;
  size = (size ? size + HOST_PAGE - 1 : HOST_PAGE) / HOST_PAGE * HOST_PAGE;
  if (rt_root_size() && size > rt_root_size()) return NULL;
  const PMEMoid root = pmemobj_root(pool, size + HOST_PAGE);
  if (OID_IS_NULL(root)) return NULL;
  return (void*)(LOGICAL_BASE + (root.off + HOST_PAGE - 1) / HOST_PAGE * HOST_PAGE);
}

/* The library's list of objects skips its root. */
size_t rt_blocks_in_use(void) {
  size_t blocks = 0;
  for (PMEMoid block = pmemobj_first(pool); !OID_IS_NULL(block); block = pmemobj_next(block))
    blocks++;
  return blocks;
}

void rt_begin(void) {}

static void begin(void) {
  if (begun) return;
  if (pmemobj_tx_begin(pool, NULL, TX_PARAM_NONE)) fail("begin a transaction");
  begun = true;
}

void rt_commit(void) {
  if (!begun) return;
  pmemobj_tx_commit();
  if (pmemobj_tx_end()) fail("commit");
  begun = false;
}

void rt_read(void* to, const void* logical, size_t size) { memcpy(to, direct(logical), size); }

void rt_write(void* logical, const void* from, size_t size) {
  if (!size) return;
  begin();
  snapshotting = true;
  if (pmemobj_tx_add_range_direct(direct(logical), size)) fail("log a write");
  snapshotting = false;
  memcpy(direct(logical), from, size);
}

void* rt_alloc(size_t size) {
  if (size > class_bytes(CLASSES - 1) / 2) return NULL;
  begin();
  const uint64_t flags = POBJ_CLASS_ID(class_id(class_of(size))) | POBJ_XALLOC_NO_ABORT;
  const PMEMoid block = pmemobj_tx_xalloc(size ? size : 1, 0, flags);
  return OID_IS_NULL(block) ? NULL : (void*)(LOGICAL_BASE + block.off);
}

void rt_free(void* logical) {
  if (!logical) return;
  begin();
  if (pmemobj_tx_free((PMEMoid){pool_id, (uintptr_t)logical - LOGICAL_BASE})) fail("free a block");
}

/* libpmemobj's calls to libpmem pass through here. */
// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names for --wrap.
__typeof__(pmem_flush) __real_pmem_flush;
__typeof__(pmem_drain) __real_pmem_drain;
__typeof__(pmem_memcpy) __real_pmem_memcpy;

void __wrap_pmem_flush(const void* start, size_t size) {
  if (!drop_flush) __real_pmem_flush(start, size);
}

void __wrap_pmem_drain(void) {
  if (!drop_fence) __real_pmem_drain();
}

/* An undo log that outgrows its lane goes on in the heap. */
void* __wrap_pmem_memcpy(void* to, const void* from, size_t size, unsigned flags) {
  if (snapshotting) host_attribute_next(to, size, HOST_LOG);
  return __real_pmem_memcpy(to, from, size, flags);
}
// NOLINTEND(bugprone-reserved-identifier)
