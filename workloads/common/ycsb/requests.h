/* YCSB's requests, and the locks under which the table serves them. */
#ifndef WORKLOADS_YCSB_REQUESTS_H
#define WORKLOADS_YCSB_REQUESTS_H

#include <stdbool.h>
#include <stdint.h>

enum kind { UPDATE, MODIFY, INSERT, SCAN, LOOKUP };

struct request {
  uint32_t key;      /* Under --latest, a rank until the request runs. */
  uint32_t time;     /* Odd for a writer. The readers before it have one less. */
  uint16_t argument; /* The value to write, the step to it, or the length of a scan. */
  uint16_t seen;     /* The first value that it read. */
  uint8_t kind;
};

extern struct request* requests; /* One for each transaction. */

/* Without locks these stand for the requests' times: twice a transaction's stamp, and one more if
 * it only read. NULL unless such a run is checked. */
extern uint64_t* stamps;

/* With `latest`, a request's key counts back from the newest. */
void begin_serving(uint32_t records, bool latest);
void serve_request(uint64_t index);

#endif
