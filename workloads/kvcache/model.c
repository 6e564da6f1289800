#include "model.h"

#include <inttypes.h>

void model_add(struct model* model, unsigned shard, uint32_t id, uint32_t flags,
               unsigned value_bytes) {
  const unsigned class_index = class_for(key_words(id), value_bytes);
  const uint32_t head = list_head(shard, class_index), newest = model->entries[head].older;
  model->entries[id] = (struct entry){head, newest, flags, value_bytes};
  model->entries[head].older = model->entries[newest].newer = id;
  model->classes[shard][class_index].items++;
}

static void model_drop(struct model* model, unsigned shard, uint32_t id) {
  const struct entry entry = model->entries[id];
  if (!entry.value_bytes) return;
  model->entries[entry.newer].older = entry.older;
  model->entries[entry.older].newer = entry.newer;
  model->entries[id] = (struct entry){0};
  model->classes[shard][class_for(key_words(id), entry.value_bytes)].items--;
}

static void model_make_room(struct model* model, unsigned shard, unsigned class_index) {
  struct class_model* class = &model->classes[shard][class_index];
  if (class->items < class->slabs * (SLAB_BYTES / cache.chunk_bytes[class_index])) return;
  uint64_t slabs = 0;
  for (unsigned i = 0; i < MAX_CLASSES; i++) slabs += model->classes[shard][i].slabs;
  if (class->slabs == 0 || slabs < cache.slab_budget)
    class->slabs++;
  else
    model_drop(model, shard, model->entries[list_head(shard, class_index)].newer);
}

void model_serve(struct model* model, const struct request* request) {
  const uint32_t id = request->id;
  const struct key key = key_of(id);
  const unsigned shard = shard_index(&key);
  if (request->is_set) {
    model_make_room(model, shard, class_for(key.length, request->value_bytes));
  } else {
    const struct entry* entry = &model->entries[id];
    CHECK(request->value_bytes == entry->value_bytes && request->flags == entry->flags,
          "the answer to a GET of key %" PRIu32 " should be %" PRIu32 " bytes with flags %" PRIu32,
          id, entry->value_bytes, entry->flags);
  }
  model_drop(model, shard, id);
  if (request->value_bytes) model_add(model, shard, id, request->flags, request->value_bytes);
}
