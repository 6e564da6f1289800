/* After STAMP's intruder: gather shuffled packets into their flows, and search each whole flow for
 * an attack's signature. Unfinished flows are lists of fragments in red-black trees. */
#include <inttypes.h>
#include <stdlib.h>

#include "../common/census.h"
#include "../common/random.h"
#include "../common/redblack.h"
#include "../common/replay.h"
#include "../common/spin.h"

#define MAX_FRAGMENTS 8
#define FRAGMENT_WORDS 6
#define ATTACK_PERCENT 10
#define SIGNATURE 0x6b63617474612121ULL

struct fragment {
  struct fragment* next; /* In order of number. */
  uint64_t number, words[FRAGMENT_WORDS];
};

enum outcome { DUPLICATE, STORED, HARMLESS, ATTACK };

struct packet {
  uint32_t flow, time;
  uint8_t number, outcome;
};

static uint64_t shards = 64;
static struct rb_tree* trees;
static struct packet* packets;
static struct spin_lock locks[STRIPES];
static uint8_t *model, *found; /* For each flow, a bit for each fragment that is stored. */

static unsigned fragments_of(uint64_t flow) { return 1 + scramble(flow) % MAX_FRAGMENTS; }
static bool is_attack(uint64_t flow) { return (scramble(flow) >> 32) % 100 < ATTACK_PERCENT; }

static struct fragment fragment_of(uint64_t flow, unsigned number) {
  struct fragment fragment = {.number = number};
  const uint64_t noise = scramble(flow * MAX_FRAGMENTS + number);
  for (unsigned i = 0; i < FRAGMENT_WORDS; i++) fragment.words[i] = noise + i;
  if (is_attack(flow) && number == flow % fragments_of(flow))
    fragment.words[noise % FRAGMENT_WORDS] = SIGNATURE;
  return fragment;
}

static struct fragment* first_in(const struct rb_node* node) {
  return node ? (struct fragment*)READ(node->value) : NULL;
}

/* Copies a flow's stored fragments out, and forgets the flow. */
static void take_flow(struct rb_tree* tree, struct rb_node* node, struct fragment* whole) {
  for (struct fragment *at = first_in(node), copy; at; at = copy.next) {
    READ_BYTES(&copy, at, sizeof copy);
    whole[copy.number] = copy;
    tx_free(at);
  }
  if (node) rb_erase(tree, node);
}

/* HARMLESS stands for any flow that this fragment completes. */
static enum outcome gather(struct rb_tree* tree, uint64_t flow, struct fragment fresh,
                           struct fragment* whole) {
  const struct rb_place place = rb_seek(tree, flow);
  struct fragment* before = NULL;
  unsigned stored = 0;
  for (struct fragment* at = first_in(place.node); at; at = READ(at->next), stored++) {
    const uint64_t number = READ(at->number);
    if (number == fresh.number) return DUPLICATE;
    if (number < fresh.number)
      before = at;
    else if (!fresh.next)
      fresh.next = at;
  }
  if (stored + 1 == fragments_of(flow)) {
    whole[fresh.number] = fresh;
    take_flow(tree, place.node, whole);
    return HARMLESS;
  }
  struct fragment* block = tx_alloc(sizeof fresh);
  WRITE_BYTES(block, &fresh, sizeof fresh);
  if (before)
    WRITE(before->next, block);
  else if (place.node)
    WRITE(place.node->value, (uint64_t)block);
  else
    rb_insert(tree, &place, flow, (uint64_t)block);
  return STORED;
}

static void receive(struct packet* packet, const struct fragment* fresh, struct fragment* whole) {
  TX_BEGIN();
  packet->outcome = (uint8_t)gather(&trees[packet->flow % shards], packet->flow, *fresh, whole);
  record_timestamp();
  TX_END();
}

static bool has_signature(const struct fragment* whole, unsigned count) {
  for (unsigned number = 0; number < count; number++)
    for (unsigned i = 0; i < FRAGMENT_WORDS; i++)
      if (whole[number].words[i] == SIGNATURE) return true;
  return false;
}

static void transaction(uint64_t index) {
  struct packet* packet = &packets[index];
  const struct fragment fresh = fragment_of(packet->flow, packet->number);
  struct fragment whole[MAX_FRAGMENTS];
  struct spin_lock* lock = &locks[packet->flow % shards];
  if (TAKES_LOCKS) spin_acquire(lock);
  receive(packet, &fresh, whole);
  if (TAKES_LOCKS) {
    packet->time = lock->clock++;
    spin_release(lock);
  }
  if (packet->outcome == HARMLESS && has_signature(whole, fragments_of(packet->flow)))
    packet->outcome = ATTACK;
}

/* Every packet of consecutive flows, shuffled. */
static void draw_packets(uint64_t total) {
  struct random random = random_stream(options.seed, 0);
  uint32_t flow = random_below(&random, (uint32_t)options.size);
  uint8_t number = 0;
  packets = volatile_array(total, sizeof *packets);
  for (uint32_t i = 0; i < total; i++) {
    const uint32_t place = random_below(&random, i + 1);
    packets[i] = packets[place];
    packets[place] = (struct packet){.flow = flow, .number = number};
    if (++number < fragments_of(flow)) continue;
    number = 0;
    flow = (uint32_t)((flow + 1) % options.size);
  }
}

static unsigned all_of(uint64_t flow) { return (1u << fragments_of(flow)) - 1; }

static void visit_flow(uint64_t flow, uint64_t first) {
  CHECK(flow < options.size && !found[flow], "flow %" PRIu64 " is out of range, or stored twice",
        flow);
  struct fragment copy;
  for (const struct fragment* at = (struct fragment*)first; at; at = copy.next) {
    visit_node(at, sizeof copy);
    READ_BYTES(&copy, at, sizeof copy);
    CHECK(copy.number < fragments_of(flow) && found[flow] >> copy.number == 0,
          "the fragments of flow %" PRIu64 " are out of order", flow);
    const struct fragment sent = fragment_of(flow, (unsigned)copy.number);
    CHECK(!memcmp(copy.words, sent.words, sizeof sent.words), "flow %" PRIu64 " is damaged", flow);
    found[flow] |= (uint8_t)(1u << copy.number);
  }
  CHECK(found[flow] && found[flow] != all_of(flow), "flow %" PRIu64 " is empty or whole", flow);
}

static uint8_t* read_flows(void) {
  found = volatile_array(options.size, 1);
  begin_census();
  for (uint64_t shard = 0; shard < shards; shard++) rb_walk(&trees[shard], visit_flow);
  end_census();
  return found;
}

static uint32_t time_of(uint64_t index) { return packets[index].time; }

static void receive_in_model(uint64_t index) {
  static const char* const names[] = {"a duplicate", "stored", "harmless", "an attack"};
  const struct packet* packet = &packets[index];
  uint8_t* stored = &model[packet->flow];
  enum outcome outcome = *stored >> packet->number & 1 ? DUPLICATE : STORED;
  *stored |= (uint8_t)(1u << packet->number);
  if (*stored == all_of(packet->flow)) {
    *stored = 0;
    outcome = is_attack(packet->flow) ? ATTACK : HARMLESS;
  }
  CHECK(packet->outcome == outcome, "packet %" PRIu64 " should be %s", index, names[outcome]);
}

static void compare_and_report(void) {
  read_flows();
  uint64_t items = 0, digest = 0;
  for (uint64_t flow = 0; flow < options.size; flow++) {
    CHECK(found[flow] == model[flow], "the fragments of flow %" PRIu64 " should be %#x", flow,
          model[flow]);
    items += found[flow] != 0;
    if (found[flow]) digest += scramble(flow << MAX_FRAGMENTS | found[flow]);
  }
  report(items, digest);
}

int main(int argc, char** argv) {
  accept_flag((struct flag){"shards", &shards, 1, STRIPES, .shapes_heap = true});
  parse_options("intruder", argc, argv);
  SETUP_BEGIN();
  trees = open_heap(shards * sizeof *trees);
  if (!heap_is_built()) mark_heap_built();
  if (options.check) model = read_flows();
  draw_packets(options.warmup + options.tx);

  run_transactions(transaction);

  if (options.check) {
    replay(time_of, receive_in_model);
    compare_and_report();
  } else {
    report_unchecked();
  }
  return 0;
}
