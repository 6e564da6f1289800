/* A whole mesh, read into DRAM, for the check and for the building's copies. */
#ifndef WORKLOADS_YADA_SURVEY_H
#define WORKLOADS_YADA_SURVEY_H

#include "mesh.h"

/* Triangles go by numbers from 1, and 0 stands for NULL. */
struct surveyed {
  uint16_t link[LINKS];
  struct shape shape;
};

struct survey {
  struct mesh header;
  unsigned count;
  uint16_t handle[HANDLES];
  struct surveyed triangles[1 + MAX_TRIANGLES];
};

/* Follows every link. If `visit` is given, it sees each block before that is read. */
void take_survey(struct survey* survey, const struct mesh* mesh,
                 void (*visit)(const void* block, size_t size));
/* Makes a cleared mesh a copy of the surveyed one. For use inside a section. */
void copy_mesh(struct mesh* mesh, const struct survey* survey);

#endif
