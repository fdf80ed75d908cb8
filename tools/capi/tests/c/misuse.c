/* Null pointers, a foreign header, bad ids and fork: misuse OUTPUT CHILD_OUTPUT. */
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "opscope.h"

static void use(opscope_profiler *profiler, opscope_probe *probe) {
  const opscope_definition empty = {0};
  opscope_exit(probe);
  opscope_enter(probe, opscope_register(profiler, NULL));
  opscope_tail_call(probe, opscope_register(profiler, &empty), 0xffffffff);
  opscope_enter(probe, 0xffffffff);
  opscope_tail_call(probe, opscope_register(profiler, &empty), 0);
  opscope_step(probe, 0xffffffff);
  opscope_taken(probe, 0xffffffff);
  opscope_count(probe, 0xffffffff, 1);
  opscope_adjust(probe, 0xffffffff, 1);
  opscope_allocated(probe, 1);
  opscope_resume(probe, NULL);
  opscope_log(probe, 99, NULL, NULL, 0);
  opscope_offer(probe, NULL, NULL);
  opscope_walk_push(NULL, 0, 0);
  opscope_set_level(profiler, 99);
  opscope_phase(profiler, NULL);
  opscope_save_history(profiler, NULL);
  opscope_snapshot(profiler, NULL);
  opscope_unwind(probe, 0);
  opscope_task_free(NULL);
}

int main(int argc, char **argv) {
  opscope_options options = opscope_defaults();
  opscope_probe *probe;
  int status;
  if (argc != 3 || opscope_start_checked(OPSCOPE_ABI_VERSION + 1, sizeof *probe, NULL)) return 1;
  puts(opscope_error());
  options.level = 99;
  if (opscope_start(&options, &probe) || probe) return 1;
  puts(opscope_error());
  fflush(stdout);
  use(NULL, NULL);
  opscope_detach(NULL);
  opscope_free(NULL);

  options.level = OPSCOPE_LEVEL_COUNT, options.output = argv[1];
  opscope_profiler *profiler = opscope_start(&options, &probe);
  /* A probe that begins below `trace` has a small ring, which the child soon fills. */
  opscope_set_level(profiler, OPSCOPE_LEVEL_TRACE);
  use(profiler, probe);
  /* This waits for the sampler and the writer. GCC 12's AddressSanitizer can deadlock a child that is forked while
   * another thread allocates. */
  opscope_save_history(profiler, "before fork");
  if (fork() == 0) {
    alarm(120);
    /* Nobody drains the ring here, so the child must give up waiting, and leave the file to its parent. */
    for (int call = 0; call < 30000; call++) opscope_enter(probe, 0), opscope_exit(probe);
    use(profiler, probe);
    opscope_detach(probe);
    opscope_free(profiler);
    /* A profiler of the child's own works, CPU time included. */
    options.level = OPSCOPE_LEVEL_SAMPLE, options.output = argv[2];
    profiler = opscope_start(&options, &probe);
    opscope_detach(probe);
    opscope_free(profiler);
    _exit(0);
  }
  wait(&status);
  opscope_free(profiler);
  use(NULL, probe);
  opscope_detach(probe);
  return status != 0;
}
