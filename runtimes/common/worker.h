/* A background thread that sleeps until it has jobs. Until it is started, whoever asks for a job
 * does it. */
#ifndef RUNTIMES_WORKER_H
#define RUNTIMES_WORKER_H

#include <pthread.h>

#include "common/base.h"

#define WORKER_STOP (1u << 31)

struct worker {
  _Alignas(LINE) atomic_uint jobs; /* A bit for each that is waiting or under way. */
  void (*work)(unsigned jobs);
  bool started;
  pthread_t thread;
};

void rt_worker_start(struct worker* worker);
/* Waits for the jobs under way. They may look at worker_stopping to end early. */
void rt_worker_stop(struct worker* worker);
void rt_worker_ask(struct worker* worker, unsigned job);

/* Workers that share one job. */
#define MOST_CREW 32
struct crew {
  struct worker workers[MOST_CREW];
  unsigned count;
  atomic_bool stopping;
};

void rt_crew_open(struct crew* crew, unsigned count, void (*work)(unsigned jobs));
void rt_crew_start(struct crew* crew);
void rt_crew_stop(struct crew* crew);
/* Sets one worker going for each `step` of the backlog. Returns whether that is so long that they
 * cannot keep up, and the caller should help. */
bool rt_crew_ask(struct crew* crew, int64_t backlog, uint64_t step);

static inline bool worker_has(struct worker* worker, unsigned job) {
  return PEEK(worker->jobs) & job;
}
static inline bool worker_stopping(struct worker* worker) {
  return worker_has(worker, WORKER_STOP);
}
static inline bool crew_stopping(struct crew* crew) { return PEEK(crew->stopping); }

#endif
