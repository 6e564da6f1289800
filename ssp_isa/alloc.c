/* pm_alloc, pm_free and pm_root.
 *
 * A section leases an arena at its first call and keeps it until it closes, so no two open
 * sections write one line. A thread returns to the arena that it last had, and takes another
 * rather than wait. Between sections it holds nothing, so the stock of an idle, finished or
 * crashed thread is open to the rest. */
#include <stdlib.h>
#include <string.h>

#include "ssp_heap.h"

/* How long to wait for another section's arena. It is bounded because that section may itself be
 * waiting for one of this section's lines or arenas. */
#define PATIENCE 4096u

struct lease {
  _Alignas(SSP_LINE) atomic_bool held;
  atomic_uint waiters;
};

/* What the open section leaves to be done when it closes. */
struct duty {
  enum { FREE_SMALL, FREE_LARGE, NEW_EXTENT, EXTRA_LEASE, ROOT } kind;
  uint32_t amount; /* The size class, the pages, or the arena's number. */
  void* at;
};

static struct lease leases[SSP_ARENAS];

static __thread struct {
  unsigned arena;
  size_t count, capacity;
  struct duty *duties, few[8];
} self;

static void add_duty(struct duty duty) {
  if (self.count == self.capacity) {
    struct duty* more = ssp_need(malloc(2 * self.capacity * sizeof *more));
    memcpy(more, self.duties, self.count * sizeof *more);
    if (self.duties != self.few) free(self.duties);
    self.duties = more;
    self.capacity *= 2;
  }
  self.duties[self.count++] = duty;
}

static bool try_lease(unsigned arena) {
  return atomic_load_explicit(&leases[arena].waiters, memory_order_relaxed) == 0 &&
         ssp_try_lock(&leases[arena].held);
}

static struct ssp_arena* lease_any(void) {
  if (!try_lease(self.arena)) {
    self.arena = 0;
    while (!try_lease(self.arena)) self.arena = (self.arena + 1) % SSP_ARENAS;
  }
  unsigned used = atomic_load_explicit(&ssp_arenas_used, memory_order_relaxed);
  while (used <= self.arena &&
         !atomic_compare_exchange_weak(&ssp_arenas_used, &used, self.arena + 1)) {
  }
  return &SSP_ARENA[self.arena];
}

/* The open section's arena. */
static struct ssp_arena* own_arena(void) {
  if (ssp_thread.state & SSP_STATE_ALLOCATOR) return &SSP_ARENA[self.arena];
  ssp_pages_open();
  ssp_thread.state |= SSP_STATE_ALLOCATOR;
  self.count = 0;
  self.capacity = sizeof self.few / sizeof *self.few;
  self.duties = self.few;
  struct ssp_arena* arena = lease_any();
  if (!arena->layout) ATOMIC_STORE(&arena->layout, SSP_LAYOUT);
  return arena;
}

static bool lease_extra(unsigned arena) {
  struct lease* lease = &leases[arena];
  for (size_t i = 0; i < self.count; i++)
    if (self.duties[i].kind == EXTRA_LEASE && self.duties[i].amount == arena) return true;
  bool taken = false;
  lease->waiters++; /* Keeps a busy thread from taking it straight back. */
  for (unsigned i = 0; i < PATIENCE && !(taken = ssp_try_lock(&lease->held)); i++)
    __builtin_ia32_pause();
  lease->waiters--;
  if (taken) add_duty((struct duty){EXTRA_LEASE, arena, NULL});
  return taken;
}

static struct ssp_extent* new_extent(struct ssp_arena* arena, uint32_t pages, unsigned size_class) {
  const uint32_t first = ssp_pages_claim(pages, size_class);
  if (!first) return NULL;
  struct ssp_extent* extent = ssp_page_at(first);
  add_duty((struct duty){NEW_EXTENT, pages, extent});
  ATOMIC_STORE(extent,
               (struct ssp_extent){ssp_extent_seal(extent, pages, size_class), pages, size_class});
  if (arena->end_page < first + pages) ATOMIC_STORE(&arena->end_page, first + pages);
  return extent;
}

static bool add_chunk(struct ssp_arena* arena, unsigned size_class) {
  const uint32_t pages = ssp_chunk_pages(size_class), blocks = ssp_chunk_blocks(size_class);
  const struct ssp_extent* chunk = new_extent(arena, pages, size_class);
  if (!chunk) return false;
  const uint32_t lead = pages * SSP_PAGE - blocks * ssp_class_bytes(size_class);
  ATOMIC_STORE(&arena->bins[size_class].unused_next, ssp_heap_offset(chunk) + lead);
  ATOMIC_STORE(&arena->bins[size_class].unused_count, blocks);
  return true;
}

static uint64_t stock(const volatile struct ssp_bin* bin) {
  return bin->free_count + bin->unused_count;
}

/* Moves into an empty bin the whole of another arena's, if that has at least `least` blocks. */
static bool take_stock(struct ssp_bin* empty, unsigned size_class, uint64_t least) {
  for (unsigned other = 0; other < ssp_arenas_used; other++) {
    struct ssp_bin* bin = &SSP_ARENA[other].bins[size_class];
    /* Before the lease, the stock is only a hint. */
    if (stock(bin) < least || !lease_extra(other) || stock(bin) == 0) continue;
    ATOMIC_STORE(empty, *bin);
    ATOMIC_STORE(bin, (struct ssp_bin){0});
    return true;
  }
  return false;
}

static void* alloc_small(struct ssp_arena* arena, size_t size) {
  unsigned size_class = 0;
  while (ssp_class_bytes(size_class) < size) size_class++;
  struct ssp_bin* bin = &arena->bins[size_class];
  /* While the heap can grow, less than a chunk's worth is left to the thread that may need it. */
  if (stock(bin) == 0 && !take_stock(bin, size_class, ssp_chunk_blocks(size_class)) &&
      !add_chunk(arena, size_class) && !take_stock(bin, size_class, 1))
    return NULL;
  if (bin->free_count) {
    struct ssp_free_block* block = ssp_heap_at(bin->free_head);
    if (block->seal != ssp_seal(block, block->next))
      ssp_die("the heap is corrupt: %p was written after pm_free", (void*)block);
    ATOMIC_STORE(&bin->free_head, block->next);
    ATOMIC_STORE(&bin->free_count, bin->free_count - 1);
    ATOMIC_STORE(&block->seal, 0);
    return block;
  }
  void* block = ssp_heap_at(bin->unused_next);
  ATOMIC_STORE(&bin->unused_next, bin->unused_next + ssp_class_bytes(size_class));
  ATOMIC_STORE(&bin->unused_count, bin->unused_count - 1);
  return block;
}

/* The pages that hold `size` bytes, or more than any heap has. */
static uint32_t pages_for(size_t size, size_t header) {
  if (size >= (uint64_t)(UINT32_MAX - 1) * SSP_PAGE) return UINT32_MAX;
  return (uint32_t)((size + header + SSP_PAGE - 1) / SSP_PAGE);
}

static __attribute__((noinline)) void* alloc_alone(size_t size) {
  SSP_BEGIN(SSP_BEGIN_ALLOCATOR);
  void* block = pm_alloc(size);
  ATOMIC_END();
  return block;
}

void* pm_alloc(size_t size) {
  if (ssp_thread.state == 0) return alloc_alone(size);
  struct ssp_arena* arena = own_arena();
  if (size <= SSP_MAX_SMALL) return alloc_small(arena, size);
  struct ssp_extent* extent = new_extent(arena, pages_for(size, SSP_LINE), SSP_LARGE);
  return extent ? (char*)extent + SSP_LINE : NULL;
}

static __attribute__((noinline)) void free_alone(void* block) {
  SSP_BEGIN(SSP_BEGIN_ALLOCATOR);
  pm_free(block);
  ATOMIC_END();
}

void pm_free(void* block) {
  if (!block) return;
  if (ssp_thread.state == 0) {
    free_alone(block);
    return;
  }
  own_arena();
  const int size_class = ssp_pages_class_of(block);
  if (size_class < 0) ssp_die("pm_free(%p): not a block from pm_alloc, or freed already", block);
  if (size_class == SSP_LARGE) {
    struct ssp_extent* extent = (void*)((char*)block - SSP_LINE);
    add_duty((struct duty){FREE_LARGE, extent->pages, extent});
  } else {
    add_duty((struct duty){FREE_SMALL, (uint32_t)size_class, block});
  }
}

/* Outside a section the record is one word, so it needs no section to be atomic. */
static void record_root_now(uint64_t record) {
  struct ssp_arena* arena = lease_any();
  arena->layout = SSP_LAYOUT;
  arena->root = record;
  pm_persist(arena, SSP_LINE);
  ssp_unlock(&leases[self.arena].held);
  ssp_root_recorded = true;
}

size_t pm_root_size(void) {
  ssp_pages_open();
  return (size_t)(uint32_t)ssp_pages_root(0) * SSP_PAGE;
}

static void* find_root(size_t size) {
  ssp_pages_open();
  const uint32_t pages = pages_for(size ? size : 1, 0);
  const uint64_t record = ssp_pages_root(pages);
  if (!record) return NULL;
  if ((uint32_t)record < pages)
    ssp_die("pm_root(%zu): the heap's root has %zu bytes and cannot grow", size, pm_root_size());
  /* Every caller records the root until one record is durable: any of them may commit first. */
  if (!ssp_root_recorded) {
    if (ssp_thread.state == 0) {
      record_root_now(record);
    } else {
      ATOMIC_STORE(&own_arena()->root, record);
      add_duty((struct duty){ROOT, 0, NULL});
    }
  }
  return ssp_page_at((uint32_t)(record >> 32));
}

/* Recording the first root formats a new heap, which is neither timed nor counted. */
void* pm_root(size_t size) {
  const bool formats = !ssp_root_recorded && !ssp_in_setup && ssp_thread.state == 0;
  if (formats) ssp_ring(SSP_BELL_SETUP_BEGIN, 0);
  void* root = find_root(size);
  if (formats) ssp_ring(SSP_BELL_SETUP_END, 0);
  return root;
}

/* Frees are the section's last stores, so until now their blocks were intact and not for reuse. */
void ssp_alloc_before_commit(void) {
  for (const struct duty* duty = self.duties; duty < self.duties + self.count; duty++) {
    if (duty->kind == FREE_SMALL) {
      struct ssp_bin* bin = &SSP_ARENA[self.arena].bins[duty->amount];
      struct ssp_free_block* block = duty->at;
      if (block->seal == ssp_seal(block, block->next))
        ssp_die("pm_free(%p): freed already", duty->at);
      ATOMIC_STORE(block, (struct ssp_free_block){bin->free_head, ssp_seal(block, bin->free_head)});
      ATOMIC_STORE(&bin->free_head, ssp_heap_offset(block));
      ATOMIC_STORE(&bin->free_count, bin->free_count + 1);
    } else if (duty->kind == FREE_LARGE) {
      struct ssp_extent* extent = duty->at;
      if (!extent->seal) ssp_die("pm_free(%p): freed already", (void*)((char*)extent + SSP_LINE));
      ATOMIC_STORE(&extent->seal, 0);
    }
  }
}

/* Brings the volatile state into line with what became of the section's stores. */
void ssp_alloc_after_close(bool committed) {
  bool root = false;
  for (const struct duty* duty = self.duties; duty < self.duties + self.count; duty++) {
    if (duty->kind == (committed ? FREE_LARGE : NEW_EXTENT))
      ssp_pages_release((uint32_t)(ssp_heap_offset(duty->at) / SSP_PAGE), duty->amount);
    else if (duty->kind == EXTRA_LEASE)
      ssp_unlock(&leases[duty->amount].held);
    else if (duty->kind == ROOT)
      root = true;
  }
  ssp_unlock(&leases[self.arena].held);
  if (self.duties != self.few) free(self.duties);
  if (!root) return;
  /* The program may keep the root's address, so the root outlives a rollback. */
  if (!committed) record_root_now(ssp_pages_root(0));
  ssp_root_recorded = true;
}
