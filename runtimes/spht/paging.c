/* User-level paging of the working copy: SIGSEGV, mmap and munmap.
 *
 * A fault aborts a hardware transaction unseen, so pages come in under the global lock. The
 * pager's own lock is taken after that one, and is all that the eviction thread needs. */
#include <errno.h>
#include <signal.h>
#include <sys/mman.h>

#include "spht.h"

#define EVICT 1u
#define NO_PAGE UINT64_MAX
#define GROUP_PAGES 64

/* In the order of the choices of spht.eviction. */
enum eviction { LEAST_RECENT, RANDOM, GROUPS };

struct page {
  bool resident;
  atomic_bool used;   /* Since the queue last came round to it. */
  atomic_bool pinned; /* It has writes that no log or stamp tells of yet. */
};

static struct pager {
  struct page* pages;
  /* The resident pages, oldest first, in a ring of a place for every page. Under GROUPS an entry
   * stands for any resident page of its group. */
  uint32_t* queue;
  uint64_t places;
  int pool;
  uint64_t data_offset;
  uint64_t wanted, start_percent, stop_percent, batch;
  enum eviction eviction;
  bool by_thread, preload, started;
  struct sigaction earlier;
  struct {
    host_stat page_ins, page_outs, waits, wait_cycles, check_cycles, page_in_cycles, capacity,
        resident;
  } stats;
  struct worker evictor;
  _Alignas(LINE) atomic_uint tickets, serving;
  uint64_t capacity, start, stop; /* In pages. */
  uint64_t oldest, count, draws;
  /* An access may span two pages, so the last two to come in are not evicted. */
  uint64_t newest[2];
  VECTOR(uint32_t) pinned;
} pager;

/* In order of arrival, or the eviction thread would keep it for a whole round. */
static void lock_pager(void) {
  const unsigned ticket = atomic_fetch_add(&pager.tickets, 1);
  while (PEEK(pager.serving) != ticket) _mm_pause();
}
static void unlock_pager(void) { POST(pager.serving, PEEK(pager.serving) + 1); }

static uint32_t* queued(uint64_t index) {
  return &pager.queue[(pager.oldest + index) % pager.places];
}

void spht_require(bool done, const char* what) {
  if (!done) host_die("SPHT's paging cannot %s: %s", what, strerror(errno));
}

void spht_map(uint64_t page, uint64_t count, int file, uint64_t offset) {
  const int flags = MAP_PRIVATE | MAP_FIXED | (file < 0 ? MAP_ANONYMOUS : 0);
  spht_require(mmap(page_address(page), count * PAGE, PROT_READ | PROT_WRITE, flags, file,
                    (off_t)offset) != MAP_FAILED,
               "map a page");
  for (; count > 0; count--, page++) {
    pager.pages[page].resident = true;
    *queued(pager.count++) = page;
  }
  host_count(pager.stats.resident, pager.count * PAGE);
}

void spht_map_from_heap(uint64_t page) {
  spht_map(page, 1, pager.pool, pager.data_offset + page * PAGE);
}

static uint64_t dequeue(void) {
  const uint64_t page = *queued(0);
  pager.oldest++;
  pager.count--;
  return page;
}

static bool may_go(uint64_t page) {
  return !PEEK(pager.pages[page].pinned) && page != pager.newest[0] && page != pager.newest[1];
}

/* The oldest page that has not been used since its last turn. */
static uint64_t take_least_recent(void) {
  for (uint64_t turns = 0, round = pager.count; turns < 2 * round; turns++) {
    const uint64_t page = dequeue();
    const bool used = turns < round && PEEK(pager.pages[page].used);
    POST(pager.pages[page].used, false);
    if (!used && may_go(page)) return page;
    *queued(pager.count++) = page;
  }
  return NO_PAGE;
}

static uint64_t draw(void) {
  const uint64_t mixed = scatter(++pager.draws);
  return scatter(mixed ^ mixed >> 29) >> 32;
}

static uint64_t take_random(void) {
  const uint64_t first = draw();
  for (uint64_t i = 0; i < pager.count; i++) {
    uint32_t* place = queued((first + i) % pager.count);
    const uint64_t page = *place;
    if (!may_go(page)) continue;
    *place = dequeue();
    return page;
  }
  return NO_PAGE;
}

/* The first that may go from a random place in the group of the oldest arrival. */
static uint64_t take_from_oldest_group(void) {
  for (uint64_t turns = pager.count; turns > 0; turns--) {
    const uint64_t arrival = dequeue(), first = draw();
    for (uint64_t i = 0; i < GROUP_PAGES; i++) {
      const uint64_t page = arrival / GROUP_PAGES * GROUP_PAGES + (first + i) % GROUP_PAGES;
      if (page < pager.places && pager.pages[page].resident && may_go(page)) return page;
    }
    *queued(pager.count++) = arrival;
  }
  return NO_PAGE;
}

static uint64_t take_victim(void) {
  if (pager.eviction == GROUPS) return take_from_oldest_group();
  return pager.eviction == RANDOM ? take_random() : take_least_recent();
}

/* Returns false if no page may go. The hash schemes just drop it: the logs have its writes. */
static bool page_out(void) {
  const uint64_t page = take_victim();
  if (page == NO_PAGE) return false;
  if (spht.paging == SWAP) spht_swap_out(page);
  spht_require(!munmap(page_address(page), PAGE), "unmap a page");
  pager.pages[page].resident = false;
  host_count(pager.stats.page_outs, 1);
  return true;
}

static void evict_down_to(uint64_t count) {
  while (pager.count > count && page_out()) continue;
}

static void evict_in_background(unsigned jobs) {
  (void)jobs;
  for (bool more = true; more;) {
    lock_pager();
    more = pager.count > pager.stop && page_out();
    unlock_pager();
  }
}

static bool is_percentage(void) { return pager.wanted < HOST_LEAST_SHARE_BYTES; }

/* A percentage of a heap that is still being built may be overdrawn. */
static void make_room(void) {
  if (pager.count < pager.capacity) return;
  evict_down_to(least(pager.stop, pager.capacity - 1));
  if (pager.count < pager.capacity || (is_percentage() && !pager.started)) return;
  host_refuse(
      "the working copy of %zu KiB is too small for one transaction, which needs all the pages "
      "that it writes (%zu so far) and two more: raise spht.working_copy",
      (size_t)(pager.capacity * PAGE / 1024), pager.pinned.count);
}

static void await_consistency(uint64_t page) {
  const uint64_t asked = stamp_now(), stamp = spht_page_stamp(page);
  if (stamp > spht_replayed()) {
    const uint64_t since = stamp_now();
    spht_await_replay(stamp);
    host_count(pager.stats.waits, 1);
    host_count(pager.stats.wait_cycles, stamp_now() - since);
  }
  host_count(pager.stats.check_cycles, stamp_now() - asked);
}

static void bring_in(uint64_t page) {
  if (spht_stamps_pages()) await_consistency(page);
  if (!spht_swap_in(page)) spht_map_from_heap(page);
}

/* The journal paper's Algorithm 1. */
static void add_page(uint64_t page) {
  const uint64_t since = stamp_now();
  pager.newest[1] = pager.newest[0];
  pager.newest[0] = page;
  make_room();
  bring_in(page);
  if (pager.count > pager.start) {
    if (pager.evictor.started)
      rt_worker_ask(&pager.evictor, EVICT);
    else
      evict_down_to(pager.stop);
  }
  host_count(pager.stats.page_ins, 1);
  host_count(pager.stats.page_in_cycles, stamp_now() - since);
}

/* With no handler of the program's, the fault happens again and ends it. */
static void pass_on(int signal, siginfo_t* info, void* context) {
  if (pager.earlier.sa_handler == SIG_DFL || pager.earlier.sa_handler == SIG_IGN)
    sigaction(signal, &pager.earlier, NULL);
  else if (pager.earlier.sa_flags & SA_SIGINFO)
    pager.earlier.sa_sigaction(signal, info, context);
  else
    pager.earlier.sa_handler(signal);
}

static void on_fault(int signal, siginfo_t* info, void* context) {
  const uint64_t offset = (uintptr_t)info->si_addr - HEAP_BASE;
  if (offset >= PEEK(rt_heap_extent)) {
    pass_on(signal, info, context);
    return;
  }
  const bool in_transaction = spht_locked;
  if (!in_transaction) spht_lock();
  lock_pager();
  if (!pager.pages[offset / PAGE].resident) add_page(offset / PAGE);
  unlock_pager();
  if (!in_transaction) spht_unlock();
}

void spht_pages_used(uint64_t offset, size_t size) {
  for (uint64_t page = offset / PAGE; page * PAGE < offset + size; page++)
    POST(pager.pages[page].used, true);
}

void spht_pages_pin(uint64_t offset, size_t size) {
  for (uint64_t page = offset / PAGE; page * PAGE < offset + size; page++) {
    if (PEEK(pager.pages[page].pinned)) continue;
    if (pager.by_thread) lock_pager();
    POST(pager.pages[page].pinned, true);
    POST(pager.pages[page].used, true);
    PUSH(pager.pinned, page);
    if (pager.by_thread) unlock_pager();
  }
}

void spht_pages_unpin(void) {
  while (pager.pinned.count) POST(pager.pages[pager.pinned.at[--pager.pinned.count]].pinned, false);
}

/* 100% is the smallest working copy that holds the whole heap and evicts nothing. */
static void fit_to(uint64_t heap_pages) {
  if (is_percentage()) {
    pager.start = most(heap_pages * pager.wanted / HOST_WHOLE_SHARE, 1);
    pager.capacity = round_up(pager.start * 100, pager.start_percent) / pager.start_percent;
  } else {
    pager.capacity = pager.wanted / PAGE;
    pager.start = pager.capacity * pager.start_percent / 100;
  }
  pager.stop = least(pager.capacity * pager.stop_percent / 100, pager.start);
  if (pager.batch) {
    const uint64_t fullest = least(pager.start + 1, pager.capacity);
    pager.stop = fullest - least(pager.batch, fullest);
  }
  host_count(pager.stats.capacity, pager.capacity * PAGE);
}

void spht_paging_grow(const struct heap_run* run, bool is_new) {
  lock_pager();
  fit_to((run->start + run->size) / PAGE);
  if (is_new && pager.preload && pager.count < pager.start)
    spht_map(run->start / PAGE, least(run->size / PAGE, pager.start - pager.count), -1, 0);
  unlock_pager();
}

void spht_paging_open(int pool, uint64_t data_offset) {
  const bool pages = spht.paging != NO_PAGING;
  const uint64_t places = spht.heap_size / PAGE;
  pager = (struct pager){
      .pages = rt_memory(places * sizeof *pager.pages),
      .queue = rt_memory(places * sizeof *pager.queue),
      .places = places,
      .pool = pool,
      .data_offset = data_offset,
      .wanted = host_parameter("spht.working_copy"),
      .start_percent = host_parameter("spht.start_threshold"),
      .stop_percent = host_parameter("spht.stop_threshold"),
      .batch = host_parameter("spht.batch"),
      .eviction = host_parameter("spht.eviction"),
      .by_thread = pages && host_parameter("spht.evictor"),
      .preload = !pages || host_parameter("spht.preload"),
      .stats = {host_stat_named("spht.page_ins"), host_stat_named("spht.page_outs"),
                host_stat_named("spht.waits"), host_stat_named("spht.wait_cycles"),
                host_stat_named("spht.check_cycles"), host_stat_named("spht.page_in_cycles"),
                host_stat_named("spht.working_copy_bytes"),
                host_stat_named("spht.peak_resident_bytes")},
      .evictor = {.work = evict_in_background},
      .draws = scatter(host_parameter("sim.seed")),
      .newest = {NO_PAGE, NO_PAGE}};
  if (!pager.batch && pager.stop_percent > pager.start_percent)
    host_refuse("spht.stop_threshold is above spht.start_threshold: lower it");
  if (!pages && pager.wanted != HOST_WHOLE_SHARE)
    host_refuse("spht.paging=none needs spht.working_copy=100%%: choose swap, openhash or imphash");
  spht_swap_open();
  const struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
  spht_require(!sigaction(SIGSEGV, &action, &pager.earlier), "handle SIGSEGV");
}

void spht_paging_start(void) {
  spht_lock();
  lock_pager();
  pager.started = true;
  if (pager.count > pager.start) evict_down_to(pager.stop);
  const uint64_t end = pager.preload ? PEEK(rt_heap_extent) / PAGE : 0;
  for (uint64_t page = 0; page < end && pager.count < pager.start; page++)
    if (!pager.pages[page].resident) bring_in(page);
  unlock_pager();
  spht_unlock();
  if (pager.by_thread) rt_worker_start(&pager.evictor);
}

void spht_paging_close(void) {
  rt_worker_stop(&pager.evictor);
  sigaction(SIGSEGV, &pager.earlier, NULL);
  munmap(page_address(0), spht.heap_size);
  spht_swap_close();
}
