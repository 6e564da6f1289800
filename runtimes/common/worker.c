#include "common/worker.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#define STACK_BYTES (256u << 10)
/* The backlog that a crew may have beyond a step for each worker. */
#define SPARE_STEPS 4

static void futex(atomic_uint* word, int operation, unsigned value) {
  syscall(SYS_futex, word, operation, value, NULL, NULL, 0);
}

static void* serve(void* argument) {
  struct worker* worker = argument;
  for (unsigned jobs; !((jobs = PEEK(worker->jobs)) & WORKER_STOP);) {
    if (jobs) {
      worker->work(jobs);
      atomic_fetch_and(&worker->jobs, ~jobs);
    } else {
      futex(&worker->jobs, FUTEX_WAIT_PRIVATE, 0);
    }
  }
  return NULL;
}

void rt_worker_start(struct worker* worker) {
  if (worker->started) return;
  worker->started = true;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, STACK_BYTES);
  const int error = pthread_create(&worker->thread, &attributes, serve, worker);
  if (error) host_die("cannot start a background thread: %s", strerror(error));
  pthread_attr_destroy(&attributes);
}

void rt_worker_stop(struct worker* worker) {
  if (!worker->started) return;
  rt_worker_ask(worker, WORKER_STOP);
  pthread_join(worker->thread, NULL);
  worker->started = false;
  POST(worker->jobs, 0);
}

void rt_worker_ask(struct worker* worker, unsigned job) {
  if (worker_has(worker, job)) return;
  const unsigned before = atomic_fetch_or(&worker->jobs, job);
  if (worker->started) {
    if (before == 0) futex(&worker->jobs, FUTEX_WAKE_PRIVATE, 1);
  } else if (!(before & job)) {
    worker->work(job);
    atomic_fetch_and(&worker->jobs, ~job);
  }
}

void rt_crew_open(struct crew* crew, unsigned count, void (*work)(unsigned jobs)) {
  crew->count = count;
  for (unsigned i = 0; i < count; i++) crew->workers[i].work = work;
}

void rt_crew_start(struct crew* crew) {
  for (unsigned i = 0; i < crew->count; i++) rt_worker_start(&crew->workers[i]);
}

void rt_crew_stop(struct crew* crew) {
  POST(crew->stopping, true);
  for (unsigned i = 0; i < crew->count; i++) rt_worker_stop(&crew->workers[i]);
}

bool rt_crew_ask(struct crew* crew, int64_t backlog, uint64_t step) {
  /* Until they are started, the caller does all the work as the first. */
  const unsigned count = crew->workers[0].started ? crew->count : 1;
  for (unsigned i = 0; i < count && backlog > (int64_t)(i * step); i++)
    rt_worker_ask(&crew->workers[i], 1);
  return crew->workers[0].started && backlog > (int64_t)((count + SPARE_STEPS) * step);
}
