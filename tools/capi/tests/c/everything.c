/* Uses the whole interface, on several threads: everything OUTPUT LEVEL HISTORY. It is valid C99 and C++. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "opscope.h"

#define CHECK(condition) ((condition) || !OPSCOPE_ENABLED ? (void)0 : (fprintf(stderr, "line %d\n", __LINE__), exit(1)))

enum { THREADS = 3 };

static opscope_profiler *profiler;
static const uint32_t FIB_CODE[6] = {0};
static uint32_t fib_id, placed_id;

static uint32_t define(const char *name, uint32_t kind) {
  static const char *const opcodes[] = {"LESS", "BRANCH", "CALL", "CALL", "ADD", "RETURN"};
  static const uint32_t targets[] = {5, 4};
  opscope_instruction code[6];
  opscope_definition definition;
  memset(code, 0, sizeof code);
  memset(&definition, 0, sizeof definition);
  for (uint32_t pc = 0; pc < 6; pc++) code[pc].pc = pc, code[pc].opcode = opcodes[pc], code[pc].line = pc + 2;
  code[1].targets = targets, code[1].target_count = 2, code[1].role = OPSCOPE_ROLE_BRANCH;
  code[5].flow = OPSCOPE_FLOW_LEAVE;
  definition.name = name, definition.kind = kind, definition.class_name = "Integer";
  definition.file = "fib.toy", definition.line = 1, definition.file_hash = opscope_source_hash("text", 4);
  definition.instructions = code, definition.instruction_count = kind == OPSCOPE_KIND_ZONE ? 0 : 6;
  return opscope_register(profiler, &definition);
}

static unsigned fib(opscope_probe *probe, unsigned n) {
  unsigned sum = n;
  opscope_enter(probe, fib_id);
  opscope_step(probe, 0);
  opscope_step(probe, 1);
  if (n < 2) {
    opscope_taken(probe, 1);
  } else {
    opscope_step(probe, 2);
    sum = fib(probe, n - 1);
    opscope_step(probe, 3);
    sum += fib(probe, n - 2);
    opscope_step(probe, 4);
  }
  opscope_step(probe, 5);
  opscope_exit(probe);
  return sum;
}

/* The same through a cursor, as a loop that is compiled for one mode would do it. */
static unsigned placed_fib(opscope_probe *probe, uint32_t mode, unsigned n) {
  const uint32_t *pc = FIB_CODE;
  unsigned sum = n;
  CHECK(opscope_loop_enter(probe, mode, placed_id, 0) && opscope_loop_poll(probe, mode));
  const opscope_cursor cursor = opscope_open(probe, mode, pc, 6, sizeof *pc);
  opscope_loop_step(probe, mode, cursor, pc, sizeof *pc);
  opscope_loop_step(probe, mode, cursor, pc + 1, sizeof *pc);
  if (n < 2) opscope_loop_taken(probe, mode, cursor, pc + 1, sizeof *pc);
  for (unsigned call = 0; n >= 2 && call < 2; call++) {
    opscope_loop_step(probe, mode, cursor, pc + 2 + call, sizeof *pc);
    sum = (call ? sum : 0) + placed_fib(probe, mode, n - 1 - call);
  }
  if (n >= 2) opscope_loop_step(probe, mode, cursor, pc + 4, sizeof *pc);
  opscope_loop_step(probe, mode, cursor, pc + 5, sizeof *pc);
  CHECK(opscope_loop_exit(probe, mode));
  return sum;
}

static void use_the_rest(opscope_probe *probe) {
  const uint32_t zone = define("zone", OPSCOPE_KIND_ZONE), block = define("each", OPSCOPE_KIND_BLOCK);
  opscope_task *task = opscope_task_new(opscope_name(profiler, "job"));
  CHECK(!opscope_enter_zone(probe, zone) && opscope_is_on_stack(probe, zone) && opscope_is_on(probe));
  opscope_resume(probe, task);
  opscope_enter_on(probe, block, opscope_name(profiler, "SmallInteger"));
  opscope_annotate(probe, 1, 2);
  opscope_step(probe, 1);
  opscope_taken_to(probe, 1, 4);
  opscope_charge(probe, 7);
  opscope_adjust(probe, OPSCOPE_HEAP, 500);
  opscope_adjust(probe, OPSCOPE_HEAP, -400);
  opscope_allocated(probe, 500);
  opscope_suspend(probe, task);
  opscope_resume(probe, task);
  opscope_tail_call(probe, block, 0);
  opscope_reenter(probe, block, 0);
  CHECK(opscope_depth(probe) == 3);
  opscope_unwind(probe, 2);
  opscope_end(probe, task);
  opscope_task_free(task);

  const uint32_t gc = opscope_phase(profiler, "gc"), previous = opscope_enter_phase(probe, gc);
  opscope_collected(probe, 500, 100);
  CHECK(opscope_leave_phase(probe, previous) == gc);
  opscope_count(probe, opscope_counter(profiler, "look-ups"), 5);
  opscope_read(probe, 8);
  opscope_wrote(probe, 4);
  opscope_set(probe, opscope_watermark(profiler, "memo", true), 9);
  opscope_adjust_shared(probe, opscope_shared_watermark(profiler, "common", 1), 10);
  opscope_note(probe, opscope_name(profiler, "note"), 3, 4);
  opscope_log(probe, OPSCOPE_PRIORITY_WARNING, "bad \xff byte", __FILE__, __LINE__);
  opscope_poll(probe);
  opscope_exit(probe);
}

static void *work(void *unused) {
  opscope_probe *probe = opscope_attach(profiler, "worker");
  CHECK(fib(probe, 20) == 6765);
  if (probe) CHECK(placed_fib(probe, opscope_settle(probe), 20) == 6765);
  use_the_rest(probe);
  opscope_detach(probe);
  return unused;
}

static int walk_count;

static void walk_frames(opscope_walk *walk, void *function) {
  walk_count++;
  opscope_walk_push(walk, *(uint32_t *)function, 0);
  opscope_walk_push(walk, fib_id, 0);
  opscope_walk_at(walk, *(uint32_t *)function, 4, 0);
}

static void be_walked(void) {
  opscope_probe *probe = opscope_attach(profiler, "walked");
  const struct timespec pause = {0, 2000000};
  uint32_t leaf = define("walked", OPSCOPE_KIND_GUEST);
  CHECK(opscope_set_stacks(probe, OPSCOPE_STACKS_POLLED) == OPSCOPE_STACKS_SHADOW);
  /* Under valgrind the sampler may not run for many rounds. */
  for (int round = 0; OPSCOPE_ENABLED && walk_count < 20; round++) {
    CHECK(round < 30000);
    opscope_locate(probe, leaf, 2);
    nanosleep(&pause, NULL);
    opscope_offer(probe, walk_frames, &leaf);
  }
  opscope_detach(probe);
}

int main(int argc, char **argv) {
  const char *const labels[] = {"team=vm"};
  opscope_options options = opscope_defaults();
  pthread_t threads[THREADS];
  if (argc != 4) return 2;
  options.output = argv[1], options.history = (size_t)atoi(argv[3]), options.cost_unit = "gas";
  options.labels = labels, options.label_count = 1;
  profiler = opscope_start(&options, NULL);
  CHECK(profiler && !opscope_set_paused(profiler, true) && opscope_set_paused(profiler, false));
  CHECK(opscope_set_level(profiler, (uint32_t)atoi(argv[2])) == OPSCOPE_LEVEL_SAMPLE);
  opscope_reset(profiler);
  fib_id = define("fib", OPSCOPE_KIND_GUEST);
  placed_id = define("placed", OPSCOPE_KIND_GUEST);
  opscope_place(profiler, placed_id, FIB_CODE, 6, sizeof *FIB_CODE);
  opscope_revise(profiler, placed_id, 4, "ADD_INT");
  for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, work, NULL);
  be_walked();
  opscope_save_history(profiler, "asked");
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  opscope_retire(profiler, FIB_CODE);
  CHECK(opscope_snapshot(profiler, "/no/such/folder/x") == -1 && strstr(opscope_error(), "/no/such/folder/x"));
  CHECK(opscope_finish(profiler) == 0);
  opscope_free(profiler);
  return 0;
}
