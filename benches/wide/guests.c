/* The guests of rust.rs, in C. It prints the microseconds of CPU time. Usage: guests GUEST SIZE OPERATIONS */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "opscope.h"

enum { MOST = 100000 };

static opscope_profiler *profiler;
static uint32_t functions[MOST], classes[MOST];
static opscope_task *tasks[MOST];

static const char *numbered(size_t number) {
  static char name[32];
  (void)snprintf(name, sizeof name, "f%zu", number);
  return name;
}

static void define(size_t count) {
  static const opscope_instruction code[] = {
      {.pc = 0, .opcode = "op"}, {.pc = 1, .opcode = "op"}, {.pc = 2, .opcode = "op"}, {.pc = 3, .opcode = "op"}};
  for (size_t n = 0; n < count; n++) {
    const opscope_definition definition = {.name = numbered(n), .instructions = code, .instruction_count = 4};
    functions[n] = opscope_register(profiler, &definition);
  }
}

static size_t random_below(size_t limit) {
  static uint64_t state = 1;
  state = state * 6364136223846793005u + 1;
  return (state >> 32) * limit >> 32;
}

static inline void call(opscope_probe *probe, uint32_t function, uint32_t receiver) {
  opscope_enter_on(probe, function, receiver);
  opscope_step(probe, 0);
  opscope_exit(probe);
}

/* Each function is `stride` after its caller, among `count`. */
static void chains(opscope_probe *probe, size_t count, size_t stride, size_t depth, size_t calls) {
  define(count);
  for (size_t done = 0; done < calls; done += depth) {
    const uint32_t *chain = functions + done % count;
    for (size_t n = 0; n < depth; n++) opscope_enter(probe, chain[n * stride]), opscope_step(probe, 0);
    for (size_t n = 0; n < depth; n++) opscope_exit(probe);
  }
}

static void coroutines(opscope_probe *probe, size_t count, size_t depth, size_t switches) {
  define(1);
  for (size_t n = 0; n < count; n++) tasks[n] = opscope_task_new(0);
  for (size_t done = 0; done < switches; done++) {
    opscope_resume(probe, tasks[done % count]);
    for (size_t n = opscope_depth(probe); n < depth; n++) opscope_enter(probe, functions[0]);
    opscope_suspend(probe, tasks[done % count]);
  }
  for (size_t n = 0; n < count; n++) opscope_task_free(tasks[n]);
}

static bool run(opscope_probe *probe, const char *guest, size_t size, size_t operations) {
  if (strcmp(guest, "recursion") == 0) {
    chains(probe, 1, 0, size, operations);
  } else if (strcmp(guest, "functions") == 0) {
    chains(probe, size, 1, 10, operations);
  } else if (strcmp(guest, "callees") == 0) {
    define(size);
    while (operations--) call(probe, functions[random_below(size)], 0);
  } else if (strcmp(guest, "receivers") == 0) {
    define(1);
    for (size_t n = 0; n < size; n++) classes[n] = opscope_name(profiler, numbered(n));
    while (operations--) call(probe, functions[0], classes[random_below(size)]);
  } else if (strcmp(guest, "coroutines") == 0) {
    coroutines(probe, size, 2, operations);
  } else if (strcmp(guest, "deep coroutines") == 0) {
    coroutines(probe, 2, size, operations);
  } else if (strcmp(guest, "allocations") == 0) {
    define(10);
    for (size_t n = 0; n < 10; n++) opscope_enter(probe, functions[n]);
    while (operations--) opscope_allocated(probe, size), opscope_adjust(probe, OPSCOPE_HEAP, (int64_t)size);
  } else if (strcmp(guest, "probes") == 0) {
    define(size);
    while (operations--) {
      opscope_probe *another = opscope_attach(profiler, NULL);
      for (size_t n = 0; n < size; n++) call(another, functions[n], 0);
      opscope_detach(another);
    }
  } else {
    return false;
  }
  return true;
}

int main(int argc, char **argv) {
  const size_t size = argc == 4 ? strtoul(argv[2], NULL, 10) : 0;
  const clock_t start = clock();
  opscope_probe *probe;
  if (size < 1 || size > MOST) return 2;
  profiler = opscope_start_if_asked(&probe);
  if (!profiler || !run(probe, argv[1], size, strtoul(argv[3], NULL, 10))) return 1;
  opscope_detach(probe);
  opscope_free(profiler);
  return printf("%.0f", (double)(clock() - start) * 1e6 / CLOCKS_PER_SEC) < 0;
}
