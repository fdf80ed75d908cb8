/* Installs a seccomp filter that kills the process for a group of system calls, on all threads.
 *
 * With LD_PRELOAD it denies the group in DENY_AT_START. deny_later, which Lua calls for `require "seccomp"`, denies
 * the group in DENY_LATER. `resources`, `ipc`, `timer` and `process` follow the groups of systemd's
 * SystemCallFilter. `process` denies creating threads too, so it is only for DENY_LATER. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_CALLS = 12 };

static const struct {
  const char *name;
  unsigned calls[MAX_CALLS];
} GROUPS[] = {
    {"resources",
     {SYS_sched_setaffinity, SYS_sched_setattr, SYS_sched_setparam, SYS_sched_setscheduler, SYS_setpriority, SYS_mbind,
      SYS_set_mempolicy, SYS_ioprio_set}},
    {"ipc", {SYS_process_vm_readv, SYS_process_vm_writev, SYS_memfd_create, SYS_pipe2, SYS_semget, SYS_shmget}},
    {"timer", {SYS_timer_create, SYS_timer_settime, SYS_timer_delete, SYS_timerfd_create, SYS_setitimer}},
    {"network", {SYS_socket, SYS_socketpair, SYS_perf_event_open}},
    {"process", {SYS_clone, SYS_clone3, SYS_execve, SYS_wait4, SYS_unshare}},
    {"close_range", {SYS_close_range}},
    {"private_descriptors", {SYS_close_range, SYS_unshare}},
};

static void deny(const unsigned *calls) {
  struct sock_filter filter[2 * MAX_CALLS + 2] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
  struct sock_fprog program = {1, filter};
  for (; *calls; calls++) {
    filter[program.len++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, *calls, 0, 1);
    filter[program.len++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS);
  }
  filter[program.len++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) abort();
  if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program) != 0) abort();
}

static void deny_group_in(const char *variable) {
  const char *name = getenv(variable);
  if (!name) return;
  for (size_t index = 0; index < sizeof GROUPS / sizeof *GROUPS; index++)
    if (strcmp(GROUPS[index].name, name) == 0) return deny(GROUPS[index].calls);
  abort();
}

__attribute__((constructor)) static void deny_at_start(void) {
  deny_group_in("DENY_AT_START");
}

void deny_later(void) {
  deny_group_in("DENY_LATER");
}

int luaopen_seccomp(void *L) {
  (void)L;
  deny_later();
  return 0;
}
