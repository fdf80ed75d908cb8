/* The probes of lprobe.h that are not inline: they read Lua's own structures and pass on what they find. */
#include "lprobe.h"

#include "ldebug.h"
#include "lundump.h"

/* src/host.rs */
void opscope_lua_begin(void *rust, lua_State *L);
uint32_t opscope_lua_native(void *rust, lua_State *L, lua_CFunction function);
int opscope_lua_dump(lua_State *L, const void *bytes, size_t size, void *rust);
void opscope_lua_register(void *rust, const char *name, bool is_text);
uint32_t opscope_lua_next_id(void *rust);

uint32_t lprobe_native_miss(lua_State *L, lua_CFunction function) {
  lprobe_Host *host = G(L)->host;
  const size_t slot = lprobe_native_slot(function);
  host->natives[slot].function = function;
  return host->natives[slot].id = opscope_lua_native(host->rust, host->scratch, function);
}

/* Functions */

static void place(lprobe_Host *host, Proto *f) {
  f->id = opscope_lua_next_id(host->rust);
  opscope_place(host->script.profiler, f->id, f->code + 1, (size_t)f->sizecode, sizeof *f->code);
  for (int i = 0; i < f->sizep; i++) place(host, f->p[i]);
}

static void register_chunk(lua_State *L, Proto *chunk, const char *name, bool is_text) {
  luaU_dump(L, chunk, opscope_lua_dump, G(L)->host->rust, 0);
  opscope_lua_register(G(L)->host->rust, name, is_text);
  place(G(L)->host, chunk);
}

/* A chunk was loaded under `name`, and is on top of the stack. */
void lprobe_loaded(lua_State *L, const char *name, bool is_text) {
  if (G(L)->host) lprobe_in_phase(L, own_phase, register_chunk(L, getproto(s2v(L->top.p - 1)), name, is_text));
}

void lprobe_retire(lua_State *L, const Proto *f) {
  if (G(L)->host && f->code) opscope_retire(G(L)->host->script.profiler, f->code + 1);
}

/* Changes of level */

LUAI_FUNC void luaV_execute_OFF(lua_State *L, CallInfo *ci);
LUAI_FUNC void luaV_execute_SAMPLE(lua_State *L, CallInfo *ci);
LUAI_FUNC void luaV_execute_COUNT(lua_State *L, CallInfo *ci);
LUAI_FUNC void luaV_execute_RECORD(lua_State *L, CallInfo *ci);

static opscope_task *task_of(lua_State *L) {
  return L->task ? L->task : (L->task = opscope_task_new(0));
}

/* Submits the calls that a coroutine is in. */
static void restore_calls(lua_State *L) {
  for (const CallInfo *ci = &L->base_ci; ci != L->ci;) {
    const TValue *function = s2v((ci = ci->next)->func.p);
    const lua_CFunction native = isLua(ci) ? NULL : ttislcf(function) ? fvalue(function) : clCvalue(function)->f;
    if (native != G(L)->host->runner)
      opscope_restore(lprobe(L), native ? lprobe_native(L, native) : getproto(function)->id, 0);
  }
}

/* Resumes a coroutine's task with the frames that Lua says it has. */
static void restore_task(lua_State *L) {
  L->wakings = G(L)->host->wakings;
  opscope_task_clear(task_of(L));
  opscope_resume(lprobe(L), L->task);
  restore_calls(L);
}

static void restore_chain(lua_State *L) {
  if (L == G(L)->mainthread) return restore_calls(L);
  restore_chain(L->resumer);
  restore_task(L);
}

/* Picks the loop for the level, after submitting any frames that were entered while the profiler was off. */
static void settle(lua_State *L) {
  static void (*const loops[])(lua_State *, CallInfo *) = {luaV_execute_OFF, luaV_execute_SAMPLE, luaV_execute_COUNT,
                                                           luaV_execute_RECORD};
  global_State *g = G(L);
  opscope_probe *probe = g->host->script.probe;
  uint32_t mode;
  while (opscope_is_stack_lost(probe)) {
    g->probe = probe;
    g->host->wakings++;
    opscope_clear_stack(probe);
    restore_chain(g->running);
    if (L != g->running) restore_calls(L);
  }
  mode = opscope_settle(probe);
  g->loop = loops[mode];
  g->probe = mode == OPSCOPE_MODE_OFF ? NULL : probe;
  lprobe_heap(L);
}

bool lprobe_poll(lua_State *L, uint32_t mode) {
  return opscope_loop_poll(G(L)->host->script.probe, mode);
}

void lprobe_change_loop(lua_State *L) {
  do {
    L->changes_loop = 0;
    settle(L);
    G(L)->loop(L, L->ci);
  } while (L->changes_loop);
}

/* Errors and coroutines */

/* An error is about to cut L's calls back to `to`. */
void lprobe_unwind(lua_State *L, const CallInfo *to) {
  if (lprobe(L)) {
    size_t depth = opscope_depth(lprobe(L));
    for (const CallInfo *ci = L->ci; ci != to && depth > 0; ci = ci->previous) depth--;
    opscope_unwind(lprobe(L), depth);
  }
}

void lprobe_resume_task(lua_State *L) {
  /* It may have run while the profiler was off. */
  if (luai_unlikely(L->wakings != G(L)->host->wakings))
    restore_task(L);
  else
    opscope_resume(lprobe(L), L->task);
  if (luai_unlikely(opscope_settled_mode(lprobe(L)) > OPSCOPE_MODE_RECORD)) settle(L);
}

void lprobe_suspend_task(lua_State *L, int status) {
  (status == LUA_YIELD ? opscope_suspend : opscope_end)(lprobe(L), L->task);
  if (luai_unlikely(opscope_settled_mode(lprobe(L)) > OPSCOPE_MODE_RECORD)) settle(L->resumer);
}

/* The runner's hooks */

void runner_begin(lua_State *L, lprobe_Host *host) {
  opscope_lua_preload(L, &host->script);
  if (!host->script.profiler) return;
  host->script.task_of = task_of;
  host->wakings = 1;
  host->runner = fvalue(s2v(L->ci->func.p));
  host->scratch = lua_newthread(L);
  lua_rawsetp(L, LUA_REGISTRYINDEX, host);
  opscope_lua_begin(host->rust, L);
  G(L)->host = host;
  if (host->script.count > 1) lnudge_start(G(L));
  settle(L);
}

/* An error has reached the top. What follows is the runner's own work. */
void runner_failed(lua_State *L) {
  if (G(L)->host) opscope_save_history(G(L)->host->script.profiler, "error");
}

void runner_exiting(lua_State *L) {
  lnudge_stop();
  lprobe_heap(L);
}

void runner_end(lua_State *L) {
  runner_exiting(L);
  lprobe(L) = NULL;
}

/* Finalizers run the guest's code, so they are profiled too. */
void runner_closing(lua_State *L) {
  lnudge_stop(); /* An error in the runner's own work, such as a lack of memory, skips runner_end. */
  if (G(L)->host) settle(L);
}
