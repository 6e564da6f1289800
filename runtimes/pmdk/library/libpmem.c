/* Fits libpmem to the simulated machine, from the outside. */
#include <common/host.h>
#include <ssp_runtime.h>
#include <stdlib.h>

/* The library asks ndctl whether its DIMMs were shut down safely, and about bad blocks. There is no
 * NVDIMM bus here, and without one it has nothing to pass to the other functions. */
int ndctl_new(void** context) {
  static char nothing;
  *context = &nothing;
  return 0;
}

void* ndctl_unref(void* context) {
  (void)context;
  return NULL;
}

void* ndctl_bus_get_first(void* context) {
  (void)context;
  return NULL;
}

static void no_bus(void) { host_die("PMDK has asked about an NVDIMM, and there is none"); }

#define ABSENT(name) void name(void) __attribute__((alias("no_bus")))
ABSENT(daxctl_dev_get_devname);
ABSENT(daxctl_dev_get_first);
ABSENT(daxctl_dev_get_next);
ABSENT(ndctl_btt_get_block_device);
ABSENT(ndctl_bus_cmd_new_ars_cap);
ABSENT(ndctl_bus_cmd_new_clear_error);
ABSENT(ndctl_bus_get_next);
ABSENT(ndctl_bus_get_provider);
ABSENT(ndctl_cmd_ars_cap_get_range);
ABSENT(ndctl_cmd_clear_error_get_cleared);
ABSENT(ndctl_cmd_submit);
ABSENT(ndctl_cmd_unref);
ABSENT(ndctl_dax_get_align);
ABSENT(ndctl_dax_get_daxctl_region);
ABSENT(ndctl_dax_get_resource);
ABSENT(ndctl_dax_get_size);
ABSENT(ndctl_dimm_get_dirty_shutdown);
ABSENT(ndctl_dimm_get_unique_id);
ABSENT(ndctl_namespace_get_block_device);
ABSENT(ndctl_namespace_get_btt);
ABSENT(ndctl_namespace_get_dax);
ABSENT(ndctl_namespace_get_first);
ABSENT(ndctl_namespace_get_first_badblock);
ABSENT(ndctl_namespace_get_mode);
ABSENT(ndctl_namespace_get_next);
ABSENT(ndctl_namespace_get_next_badblock);
ABSENT(ndctl_namespace_get_pfn);
ABSENT(ndctl_namespace_get_resource);
ABSENT(ndctl_namespace_get_size);
ABSENT(ndctl_pfn_get_block_device);
ABSENT(ndctl_pfn_get_resource);
ABSENT(ndctl_pfn_get_size);
ABSENT(ndctl_region_get_bus);
ABSENT(ndctl_region_get_first);
ABSENT(ndctl_region_get_first_badblock);
ABSENT(ndctl_region_get_first_dimm);
ABSENT(ndctl_region_get_id);
ABSENT(ndctl_region_get_next);
ABSENT(ndctl_region_get_next_badblock);
ABSENT(ndctl_region_get_next_dimm);
ABSENT(ndctl_region_get_numa_node);
ABSENT(ndctl_region_get_resource);

/* libpmem would learn of eADR from sysfs. This runs after host.c's constructor, and before its. */
__attribute__((constructor(103))) static void tell_of_eadr(void) {
  if (ssp_simulated && !host_flushes) setenv("PMEM_NO_FLUSH", "1", 1);
}
