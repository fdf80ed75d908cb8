/* The probes that probes.patch puts into Lua. All of them go through opscope.h.
 *
 * They keep one rule: each CallInfo of the running coroutines has one frame on the probe's stack. */
#ifndef lprobe_h
#define lprobe_h

#include "lstate.h"
#include "lvm.h"
#include "script.h"

#define LPROBE_NATIVES 1024

/* Compilers align functions to 16 bytes, so the low bits tell nothing. */
#define lprobe_native_slot(function) ((uintptr_t)(function) / 16 % LPROBE_NATIVES)

/* One interpreter's link to its profiler. src/host.rs declares the same. */
typedef struct lprobe_Host {
  opscope_script script;
  void *rust;
  uint32_t gc_phase, compile_phase, own_phase;
  uint32_t wakings;     /* how often the profiler has come on */
  lua_State *scratch;   /* a stack to look up names on, which leaves the guest's stacks as they are */
  lua_CFunction runner; /* the C function that calls the script, which has no frame */
  struct {
    lua_CFunction function;
    uint32_t id;
  } natives[LPROBE_NATIVES]; /* a cache */
} lprobe_Host;

/* lprobe.c */
uint32_t lprobe_native_miss(lua_State *L, lua_CFunction function);
bool lprobe_poll(lua_State *L, uint32_t mode);
void lprobe_change_loop(lua_State *L);
void lprobe_unwind(lua_State *L, const CallInfo *to);
void lprobe_resume_task(lua_State *L);
void lprobe_suspend_task(lua_State *L, int status);
void lprobe_loaded(lua_State *L, const char *name, bool is_text);
void lprobe_retire(lua_State *L, const Proto *f);
void runner_begin(lua_State *L, lprobe_Host *host);
void runner_failed(lua_State *L);
void runner_exiting(lua_State *L);
void runner_end(lua_State *L);
void runner_closing(lua_State *L);

/* lnudge.c */
void lnudge_start(global_State *g);
void lnudge_stop(void);

/* Outside the dispatch loop. There is no probe here while the profiler is off, nor in a state that a C module
 * made for itself. */

#define lprobe(L) (G(L)->probe)

static inline uint32_t lprobe_native(lua_State *L, lua_CFunction function) {
  const size_t slot = lprobe_native_slot(function);
  return luai_likely(G(L)->host->natives[slot].function == function) ? G(L)->host->natives[slot].id
                                                                     : lprobe_native_miss(L, function);
}

#define lprobe_enter_native(L, function) (lprobe(L) ? opscope_enter(lprobe(L), lprobe_native(L, function)) : (void)0)

#define lprobe_heap(L) opscope_set(lprobe(L), OPSCOPE_HEAP, (int64_t)gettotalbytes(G(L)))

static inline void lprobe_allocated(const global_State *g, size_t bytes) {
  opscope_probe *const probe = g->probe;
  opscope_allocated(probe, bytes);
  opscope_set(probe, OPSCOPE_HEAP, (int64_t)gettotalbytes(g));
}

/* Does `work` in a phase. The work may run Lua code that switches the profiler, so the probe is read once. */
#define lprobe_in_phase(L, phase, work)                                            \
  do {                                                                             \
    opscope_probe *const in = lprobe(L);                                           \
    const uint32_t previous = in ? opscope_enter_phase(in, G(L)->host->phase) : 0; \
    work;                                                                          \
    if (in) opscope_leave_phase(in, previous);                                     \
  } while (0)

/* Does a piece of the collector's work. */
#define lprobe_collect(L, work)                                \
  do {                                                         \
    const uint64_t before = gettotalbytes(G(L));               \
    lprobe_in_phase(L, gc_phase, work);                        \
    opscope_collected(lprobe(L), before, gettotalbytes(G(L))); \
    lprobe_heap(L);                                            \
  } while (0)

/* Coroutines. Their chain is kept even while the profiler is off, so that it can be submitted later. */

#define lprobe_resume(L) (L->resumer = G(L)->running, G(L)->running = L, lprobe(L) ? lprobe_resume_task(L) : (void)0)

#define lprobe_yield(L, status) (G(L)->running = L->resumer, lprobe(L) ? lprobe_suspend_task(L, status) : (void)0)

/* What luaV_execute does, in whichever loops the level asks for meanwhile. lvm.c is compiled once without
 * probes and once for each mode. */
#define lprobe_execute(L, ci) (G(L)->loop(L, ci), luai_unlikely(L->changes_loop) ? lprobe_change_loop(L) : (void)0)

/* Inside the dispatch loop. `pc` has already moved past the running instruction, so the code is placed one
 * instruction further on. */

#ifdef LPROBE_MODE

#define lprobe_begin()                                     \
  opscope_probe *const probe = G(L)->host->script.probe;   \
  opscope_cursor cursor;                                   \
  const Instruction *dispatched = NULL; /* see TFORLOOP */ \
  lprobe_stay(opscope_is_settled(probe, LPROBE_MODE))

#define lprobe_open(p) \
  (cursor = opscope_reopen(probe, LPROBE_MODE, &(p)->kept, (p)->code + 1, (p)->sizecode, sizeof *pc))
#define lprobe_step() opscope_loop_step(probe, LPROBE_MODE, cursor, pc, sizeof *pc)
#define lprobe_taken(at) opscope_loop_taken(probe, LPROBE_MODE, cursor, at, sizeof *pc)

/* Leaves for another loop, which goes on with L->ci, unless this one is still right. */
#define lprobe_stay(is_right)       \
  if (luai_unlikely(!(is_right))) { \
    L->changes_loop = 1;            \
    return;                         \
  }
#define lprobe_call(ci) lprobe_stay(opscope_loop_enter(probe, LPROBE_MODE, ci_func(ci)->p->id, 0))
#define lprobe_tail_call(ci) lprobe_stay(opscope_loop_tail_call(probe, LPROBE_MODE, ci_func(ci)->p->id, 0))
#define lprobe_return() lprobe_stay(opscope_loop_exit(probe, LPROBE_MODE))
#define lprobe_return_to_c() opscope_exit(lprobe(L))
/* Lua looks at `trap` on each backward jump anyway, so a loop needs no poll of its own: see lnudge.c. */
#define lprobe_jumped()                       \
  if (luai_unlikely(trap) && !L->hookmask) {  \
    savepc(L);                                \
    lprobe_stay(lprobe_poll(L, LPROBE_MODE)); \
  }
#define lprobe_after_c()                                                                    \
  lprobe_stay((LPROBE_MODE != OPSCOPE_MODE_OFF || opscope_loop_poll(probe, LPROBE_MODE)) && \
              opscope_is_settled(probe, LPROBE_MODE))

#else

#define lprobe_begin() const Instruction *dispatched = NULL
#define lprobe_open(p) ((void)0)
#define lprobe_step() ((void)0)
#define lprobe_taken(at) ((void)(at))
#define lprobe_call(ci) ((void)0)
#define lprobe_tail_call(ci) ((void)0)
#define lprobe_return() ((void)0)
#define lprobe_return_to_c() ((void)0)
#define lprobe_jumped() ((void)0)
#define lprobe_after_c() ((void)0)

#endif
#endif
