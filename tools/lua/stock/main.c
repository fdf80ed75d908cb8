/* stock-lua [--thread] SCRIPT ARGS...
 *
 * With --thread the script runs on a second thread. From then on malloc takes locks, as it does in any
 * process that has a sampler. */
#include <pthread.h>
#include <string.h>

int runner_run(int argc, char **argv, void *host);

static int status = 1;

static void *run(void *arguments) {
  char **argv = arguments;
  int argc = 0;
  while (argv[argc]) argc++;
  if (argc > 0) status = runner_run(argc, argv, NULL);
  return NULL;
}

int main(int argc, char **argv) {
  pthread_t thread;
  if (argc < 2 || strcmp(argv[1], "--thread") != 0)
    run(argv + 1);
  else if (pthread_create(&thread, NULL, run, argv + 2) == 0)
    pthread_join(thread, NULL);
  return status;
}
