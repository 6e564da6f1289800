/* The system calls behind pmo.h, as the guest and the engine's kernel agree on them. Each returns a
 * negated errno if it fails. */
#ifndef SSP_ISA_PMO_ABI_H
#define SSP_ISA_PMO_ABI_H

#define PMO_READ 1
#define PMO_WRITE 2

enum pmo_call {
  PMO_CREATE = 1010, /* name, key, permissions, size, its address or zero for any */
  PMO_ATTACH,        /* name, key, access */
  PMO_CHMOD,         /* name, key, permissions */
  PMO_DESTROY,       /* name, key */
  PMO_SYNC,          /* object, whether it counts as a transaction */
  PMO_DETACH,        /* object */
  PMO_REATTACH, /* object. A detach and an attach, between which other threads' accesses wait. */
  PMO_SIZE      /* object */
};

#endif
