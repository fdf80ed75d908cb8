/* The `opscope` table for Lua scripts: argument checks in front of opscope.h. It is C because Lua's errors
 * and yields must not jump across a Rust frame. */
#include "script.h"

#include "lauxlib.h"
#include "lualib.h"

static const char *const LEVELS[] = {"off", "sample", "count", "time", "trace", NULL};

/* Each function's upvalues. It has a script or a visitor, and the other is NULL. */
enum { SCRIPT = 1, VISITOR, IDS };

static const opscope_visitor *visitor(lua_State *L) {
  return lua_touserdata(L, lua_upvalueindex(VISITOR));
}

static opscope_script *script(lua_State *L) {
  opscope_script *resident = lua_touserdata(L, lua_upvalueindex(SCRIPT));
  return resident ? resident : visitor(L)->find(L);
}

/* Runs `call` with `probe` defined, if there is one. `call` must not raise a Lua error. */
#define WITH_PROBE(L, call)                    \
  do {                                         \
    opscope_script *const host = script(L);    \
    opscope_probe *const probe = host->probe;  \
    if (probe) {                               \
      host->is_probe_in_use = true;            \
      __atomic_signal_fence(__ATOMIC_SEQ_CST); \
      call;                                    \
      __atomic_signal_fence(__ATOMIC_SEQ_CST); \
      host->is_probe_in_use = false;           \
    }                                          \
  } while (0)

/* Ends a function that has changed what is recorded, with the old setting on top. */
static int steered(lua_State *L) {
  if (visitor(L)) visitor(L)->steered(L);
  return 1;
}

/* The id of the name in argument 1. Each function remembers its own, so only the first use takes a lock. */
static uint32_t id_of(lua_State *L, uint32_t (*add)(const opscope_profiler *, const char *)) {
  const char *name = luaL_checkstring(L, 1);
  const uint64_t visit = visitor(L) ? visitor(L)->visit(L) : 0;
  uint64_t known;
  lua_pushvalue(L, 1);
  if (lua_rawget(L, lua_upvalueindex(IDS)) == LUA_TNIL || (known = (uint64_t)lua_tointeger(L, -1)) >> 32 != visit) {
    known = visit << 32 | add(script(L)->profiler, name);
    lua_pushvalue(L, 1);
    lua_pushinteger(L, (lua_Integer)known);
    lua_rawset(L, lua_upvalueindex(IDS));
  }
  lua_pop(L, 1);
  return (uint32_t)known;
}

static uint32_t add_zone(const opscope_profiler *profiler, const char *name) {
  opscope_definition zone = {.name = name, .kind = OPSCOPE_KIND_ZONE};
  return opscope_register(profiler, &zone);
}

static uint32_t add_watermark(const opscope_profiler *profiler, const char *name) {
  return opscope_watermark(profiler, name, false);
}

static uint64_t amount(lua_State *L, int argument) {
  lua_Integer number = luaL_optinteger(L, argument, 1);
  luaL_argcheck(L, number >= 0, argument, "must not be negative");
  return (uint64_t)number;
}

static int zone_results(lua_State *L, int status, lua_KContext unused) {
  (void)status, (void)unused;
  return lua_gettop(L) - 1;
}

/* The zone takes over this call's own frame, so errors and yields need no care. */
int opscope_lua_zone(lua_State *L) {
  uint32_t id = id_of(L, add_zone);
  luaL_checkany(L, 2);
  if (visitor(L))
    visitor(L)->enter_zone(L, id);
  else
    opscope_tail_call(script(L)->probe, id, 0);
  lua_callk(L, lua_gettop(L) - 2, LUA_MULTRET, 0, zone_results);
  return zone_results(L, LUA_OK, 0);
}

static int inside(lua_State *L) {
  uint32_t id = id_of(L, add_zone);
  lua_pushboolean(L, visitor(L) ? visitor(L)->is_inside(L, id) : opscope_is_on_stack(script(L)->probe, id));
  return 1;
}

static int count(lua_State *L) {
  uint32_t id = id_of(L, opscope_counter);
  const uint64_t increment = amount(L, 2);
  WITH_PROBE(L, opscope_count(probe, id, increment));
  return 0;
}

static int mark(lua_State *L) {
  uint32_t id = id_of(L, add_watermark);
  const lua_Integer value = luaL_checkinteger(L, 2);
  WITH_PROBE(L, opscope_set(probe, id, value));
  return 0;
}

static int charge(lua_State *L) {
  const uint64_t cost = amount(L, 1);
  WITH_PROBE(L, opscope_charge(probe, cost));
  return 0;
}

static int note(lua_State *L) {
  uint32_t id = id_of(L, opscope_name);
  const uint64_t first = (uint64_t)luaL_optinteger(L, 2, 0), second = (uint64_t)luaL_optinteger(L, 3, 0);
  WITH_PROBE(L, opscope_note(probe, id, first, second));
  return 0;
}

static int log_event(lua_State *L) {
  const char *message = luaL_checkstring(L, 1), *file = NULL;
  lua_Integer priority = luaL_optinteger(L, 2, OPSCOPE_PRIORITY_INFO);
  lua_Debug caller = {.currentline = 0};
  luaL_argcheck(L, priority >= 0 && priority <= OPSCOPE_PRIORITY_ERROR, 2, "must be from 0 to 3");
  for (int level = 1; !file && lua_getstack(L, level, &caller) && lua_getinfo(L, "Sl", &caller); level++)
    if (caller.currentline > 0) file = caller.source[0] == '@' ? caller.source + 1 : caller.short_src;
  WITH_PROBE(L, opscope_log(probe, (uint32_t)priority, message, file, file ? (uint32_t)caller.currentline : 0));
  return 0;
}

static int task(lua_State *L) {
  uint32_t id = id_of(L, opscope_name);
  luaL_checktype(L, 2, LUA_TTHREAD);
  if (visitor(L)) visitor(L)->name_task(L, id);
  if (script(L)->task_of) opscope_task_rename(script(L)->task_of(lua_tothread(L, 2)), id);
  lua_settop(L, 2);
  return 1;
}

static int level(lua_State *L) {
  const opscope_profiler *profiler = script(L)->profiler;
  uint32_t old = lua_isnoneornil(L, 1) ? opscope_get_level(profiler)
                                       : opscope_set_level(profiler, (uint32_t)luaL_checkoption(L, 1, NULL, LEVELS));
  lua_pushstring(L, LEVELS[old]);
  return steered(L);
}

static int pause_all(lua_State *L) {
  lua_pushboolean(L, opscope_set_paused(script(L)->profiler, true));
  return steered(L);
}

static int resume_all(lua_State *L) {
  lua_pushboolean(L, opscope_set_paused(script(L)->profiler, false));
  return steered(L);
}

static int history(lua_State *L) {
  luaL_checktype(L, 1, LUA_TBOOLEAN);
  lua_pushboolean(L, opscope_set_history(script(L)->profiler, lua_toboolean(L, 1)));
  return steered(L);
}

static int save_history(lua_State *L) {
  opscope_save_history(script(L)->profiler, luaL_optstring(L, 1, "request"));
  return 0;
}

static int reset(lua_State *L) {
  opscope_reset(script(L)->profiler);
  return 0;
}

static int snapshot(lua_State *L) {
  const char *file = luaL_checkstring(L, 1);
  WITH_PROBE(L, opscope_flush(probe));
  if (opscope_snapshot(script(L)->profiler, file) != 0) return luaL_error(L, "%s", opscope_error());
  return 0;
}

static const luaL_Reg FUNCTIONS[] = {{"zone", opscope_lua_zone},
                                     {"inside", inside},
                                     {"count", count},
                                     {"mark", mark},
                                     {"charge", charge},
                                     {"note", note},
                                     {"log", log_event},
                                     {"task", task},
                                     {"level", level},
                                     {"pause", pause_all},
                                     {"resume", resume_all},
                                     {"history", history},
                                     {"reset", reset},
                                     {"snapshot", snapshot},
                                     {"save_history", save_history},
                                     {NULL, NULL}};

static int open_table(lua_State *L) {
  lua_newtable(L);
  for (const luaL_Reg *function = FUNCTIONS; function->name; function++) {
    lua_pushvalue(L, lua_upvalueindex(SCRIPT));
    lua_pushvalue(L, lua_upvalueindex(VISITOR));
    lua_newtable(L);
    lua_pushcclosure(L, function->func, IDS);
    lua_setfield(L, -2, function->name);
  }
  lua_pushinteger(L, (lua_Integer)script(L)->index + 1);
  lua_setfield(L, -2, "thread");
  lua_pushinteger(L, (lua_Integer)script(L)->count);
  lua_setfield(L, -2, "threads");
  return 1;
}

void opscope_lua_preload(lua_State *L, opscope_script *host) {
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
  lua_pushlightuserdata(L, host);
  lua_pushcclosure(L, open_table, SCRIPT);
  lua_setfield(L, -2, "opscope");
  lua_pop(L, 1);
}

int opscope_lua_open(lua_State *L, const opscope_visitor *host) {
  lua_pushnil(L);
  lua_pushlightuserdata(L, (void *)host);
  lua_pushcclosure(L, open_table, VISITOR);
  lua_call(L, 0, 1);
  return 1;
}
