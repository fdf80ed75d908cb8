/* A Lua module with what only C can do. It declares the little that it needs of Lua 5.4's interface. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

typedef struct lua_State lua_State;
typedef struct luaL_Reg {
  const char *name;
  int (*function)(lua_State *);
} luaL_Reg;

long long luaL_checkinteger(lua_State *L, int argument);
void luaL_setfuncs(lua_State *L, const luaL_Reg *functions, int upvalues);
void lua_createtable(lua_State *L, int items, int fields);
void lua_pushboolean(lua_State *L, int value);
void lua_pushinteger(lua_State *L, long long value);
int lua_resetthread(lua_State *L);
lua_State *lua_tothread(lua_State *L, int index);
void lua_xmove(lua_State *from, lua_State *to, int values);

static int give(lua_State *L, long long result) {
  lua_pushinteger(L, result);
  return 1;
}

static int argument(lua_State *L) {
  return (int)luaL_checkinteger(L, 1);
}

static int fork_process(lua_State *L) {
  return give(L, fork());
}

/* The child's status, or minus the signal that ended it. */
static int wait_for(lua_State *L) {
  int status = 0;
  waitpid(argument(L), &status, 0);
  return give(L, WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status));
}

static int exit_process(lua_State *L) {
  exit(argument(L));
}

static int raise_term(lua_State *L) {
  return give(L, raise(SIGTERM));
}

/* Whether it slept to the end. */
static int nap(lua_State *L) {
  lua_pushboolean(L, poll(NULL, 0, argument(L)) == 0);
  return 1;
}

static volatile sig_atomic_t alarm_count;

static void count_alarm(int signal) {
  alarm_count += signal == SIGALRM;
}

static int set_alarm(lua_State *L) {
  const struct itimerval once = {.it_value.tv_usec = 1000L * argument(L)};
  (void)signal(SIGALRM, count_alarm);
  return give(L, setitimer(ITIMER_REAL, &once, NULL));
}

static int alarms(lua_State *L) {
  return give(L, alarm_count);
}

static int microseconds(lua_State *L) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return give(L, now.tv_sec * 1000000LL + now.tv_nsec / 1000);
}

/* Gives a used coroutine a new body, as a pool of them does, and returns it. */
static int reset(lua_State *L) {
  lua_resetthread(lua_tothread(L, 1));
  lua_xmove(L, lua_tothread(L, 1), 1);
  return 1;
}

/* Closes every descriptor, and leaves the session. */
static int close_all(lua_State *L) {
  for (int descriptor = 0; descriptor < 1024; descriptor++) close(descriptor);
  return give(L, setsid());
}

static int leave_directory(lua_State *L) {
  return give(L, chdir("/"));
}

static int is_open(lua_State *L) {
  lua_pushboolean(L, fcntl(argument(L), F_GETFD) != -1);
  return 1;
}

/* Redirects stdout by closing it and opening a file, so many times. Returns how often another number came back. */
static int redirect_stdout(lua_State *L) {
  const struct timespec pause = {0, 100000};
  const int original = dup(STDOUT_FILENO);
  int failure_count = 0;
  for (int remaining = argument(L); remaining > 0; remaining--) {
    close(STDOUT_FILENO);
    nanosleep(&pause, NULL);
    for (int opened; (opened = open("/dev/null", O_WRONLY)) != STDOUT_FILENO; close(opened)) failure_count++;
  }
  dup2(original, STDOUT_FILENO);
  return give(L, failure_count);
}

static int is_unsafe_handler(const struct sigaction *action) {
  const int is_nestable = !sigismember(&action->sa_mask, SIGURG) || !sigismember(&action->sa_mask, SIGRTMAX);
  if (action->sa_handler == SIG_DFL || action->sa_handler == SIG_IGN) return 0;
  return is_nestable || !(action->sa_flags & SA_ONSTACK);
}

/* How many handlers lack SA_ONSTACK, or let another handler interrupt them and overflow that stack. lua5.4 handles
 * SIGINT itself, and Rust's runtime SIGSEGV and SIGBUS. */
static int count_unsafe_handlers(lua_State *L) {
  int count = 0;
  for (int signal = 1; signal <= SIGRTMAX; signal++) {
    struct sigaction action;
    if (signal == SIGINT || signal == SIGSEGV || signal == SIGBUS) continue;
    count += sigaction(signal, NULL, &action) == 0 && is_unsafe_handler(&action);
  }
  return give(L, count);
}

enum { UNUSED_BYTE = 0xa5 };
static unsigned char alternate_stack[1 << 16];

static int install_alternate_stack(lua_State *L) {
  const stack_t stack = {.ss_sp = alternate_stack, .ss_size = sizeof alternate_stack};
  memset(alternate_stack, UNUSED_BYTE, sizeof alternate_stack);
  return give(L, sigaltstack(&stack, NULL));
}

/* The peak usage of that stack in bytes, and the size of the kernel's signal frame. */
static int get_alternate_stack_usage(lua_State *L) {
  size_t unused = 0;
  while (unused < sizeof alternate_stack && alternate_stack[unused] == UNUSED_BYTE) unused++;
  lua_pushinteger(L, (long long)(sizeof alternate_stack - unused));
  lua_pushinteger(L, sysconf(_SC_MINSIGSTKSZ));
  return 2;
}

static void (*previous_handler)(int);

static void call_previous_handler(int signal) {
  if (previous_handler != SIG_DFL && previous_handler != SIG_IGN) previous_handler(signal);
}

static int chain_term(lua_State *L) {
  previous_handler = signal(SIGTERM, call_previous_handler);
  return give(L, 0);
}

int luaopen_native(lua_State *L) {
  static const luaL_Reg FUNCTIONS[] = {{"fork", fork_process},
                                       {"wait", wait_for},
                                       {"exit", exit_process},
                                       {"raise_term", raise_term},
                                       {"nap", nap},
                                       {"set_alarm", set_alarm},
                                       {"alarms", alarms},
                                       {"microseconds", microseconds},
                                       {"reset", reset},
                                       {"close_all", close_all},
                                       {"leave_directory", leave_directory},
                                       {"is_open", is_open},
                                       {"redirect_stdout", redirect_stdout},
                                       {"count_unsafe_handlers", count_unsafe_handlers},
                                       {"install_alternate_stack", install_alternate_stack},
                                       {"get_alternate_stack_usage", get_alternate_stack_usage},
                                       {"chain_term", chain_term},
                                       {NULL, NULL}};
  lua_createtable(L, 0, 0);
  luaL_setfuncs(L, FUNCTIONS, 0);
  return 1;
}
