/* Lets one thread's change of level reach another that is in a loop without calls, at no cost to loops.
 *
 * A timer on the thread's own CPU time sets Lua's `trap` now and then, as lua_sethook does from a signal
 * handler. Such a timer never interrupts a blocked call. Elsewhere than on Linux there is none, and a thread
 * takes the change at its next call or return. */
#define _GNU_SOURCE

#include "lprobe.h"

#ifdef __linux__

#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

#define NUDGE (SIGRTMAX - 3)
#define EVERY_NS 20000000

static __thread global_State *volatile nudged;
static __thread timer_t timer;

static void nudge(int signal) {
  CallInfo *ci = nudged ? nudged->running->ci : NULL;
  (void)signal;
  if (ci && isLua(ci)) ci->u.l.trap = 1;
}

/* src/host.rs */
bool opscope_lua_can_use_timers(void);

/* Leaves a signal that is ignored, or that the program handles, as it is. */
static bool install_handler(void) {
  struct sigaction action = {.sa_handler = nudge, .sa_flags = SA_RESTART | SA_ONSTACK};
  struct sigaction current;
  sigfillset(&action.sa_mask);
  if (sigaction(NUDGE, NULL, &current) != 0) return false;
  return current.sa_handler == nudge || (current.sa_handler == SIG_DFL && sigaction(NUDGE, &action, NULL) == 0);
}

void lnudge_start(global_State *g) {
  const struct itimerspec every = {{0, EVERY_NS}, {0, EVERY_NS}};
  struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = NUDGE};
  event.sigev_notify_thread_id = (pid_t)syscall(SYS_gettid);
  if (opscope_lua_can_use_timers() && install_handler() && timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) == 0) {
    nudged = g;
    timer_settime(timer, 0, &every, NULL);
  }
}

void lnudge_stop(void) {
  if (nudged && opscope_lua_can_use_timers()) timer_delete(timer);
  nudged = NULL;
}

#else

void lnudge_start(global_State *g) {
  (void)g;
}

void lnudge_stop(void) {}

#endif
