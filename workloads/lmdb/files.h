/* Stands in for LMDB's two files. The data file is a range of the heap, which LMDB maps and writes
 * in place. The lock file, which no restart needs, is DRAM. */
#ifndef WORKLOADS_LMDB_FILES_H
#define WORKLOADS_LMDB_FILES_H

#define DATA_PATH "lmdb-in-an-object"

/* Where the data file lies. Set it before LMDB opens DATA_PATH. */
extern char* data_file;

#endif
