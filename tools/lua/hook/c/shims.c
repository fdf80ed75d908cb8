/* The parts of the adapter that can raise a Lua error or yield, which must not jump across a Rust frame.
 * src/ffi.rs documents what Rust calls here. */
#include "lauxlib.h"
#include "lualib.h"
#include "script.h"

/* src/hub.rs and src/script.rs */
lua_Hook opscope_hook_event(lua_State *L, lua_Debug *event, size_t slot);
void opscope_hook_disarm(lua_State *L);
void opscope_hook_refresh(lua_State *L);
opscope_script *opscope_hook_find(lua_State *L);
uint32_t opscope_hook_visit(lua_State *L);
void opscope_hook_enter_zone(lua_State *L, uint32_t zone);
bool opscope_hook_is_inside(lua_State *L, uint32_t zone);

/* The registry's key for the keeper, and what is on the keeper's stack. */
static const char KEEPER[] = "opscope.keeper";
enum { WITNESSES = 1, TASK_NAMES, KEEPER_ROOM = 60 };

/* Hooks */

#define HOOK(slot)                                         \
  static void hook##slot(lua_State *L, lua_Debug *event) { \
    lua_Hook theirs = opscope_hook_event(L, event, slot);  \
    if (theirs) theirs(L, event);                          \
  }
// clang-format off
HOOK(0) HOOK(1) HOOK(2) HOOK(3) HOOK(4) HOOK(5) HOOK(6) HOOK(7)
const lua_Hook opscope_hook_slots[] = {hook0, hook1, hook2, hook3, hook4, hook5, hook6, hook7};
// clang-format on

/* Stands in for debug.sethook, which would take our hook away. The original is the upvalue. */
static int call_and_refresh(lua_State *L) {
  int results = lua_tocfunction(L, lua_upvalueindex(1))(L);
  opscope_hook_refresh(L);
  return results;
}

/* Stands in for debug.gethook, which would show ours. */
static int get_hook(lua_State *L) {
  opscope_hook_disarm(lua_isthread(L, 1) ? lua_tothread(L, 1) : L);
  return call_and_refresh(L);
}

static const luaL_Reg STAND_INS[] = {{"sethook", call_and_refresh}, {"gethook", get_hook}, {NULL, NULL}};

/* The table for scripts */

static void name_task(lua_State *L, uint32_t name) {
  if (lua_getfield(L, LUA_REGISTRYINDEX, KEEPER) != LUA_TTHREAD) return;
  lua_pushvalue(lua_tothread(L, -1), TASK_NAMES);
  lua_xmove(lua_tothread(L, -1), L, 1);
  lua_pushvalue(L, 2);
  lua_pushinteger(L, name);
  lua_rawset(L, -3);
}

int opscope_hook_open_table(lua_State *L) {
  static const opscope_visitor visitor = {opscope_hook_find,      opscope_hook_visit, opscope_hook_enter_zone,
                                          opscope_hook_is_inside, name_task,          opscope_hook_refresh};
  return opscope_lua_open(L, &visitor);
}

/* Attaching and detaching */

/* Pushes table[key] from the registry's `table`, above that table; nil if either is missing. */
static int get_registered(lua_State *L, const char *table, const char *key) {
  if (lua_getfield(L, LUA_REGISTRYINDEX, table) == LUA_TTABLE) return lua_getfield(L, -1, key);
  lua_pushnil(L);
  return LUA_TNIL;
}

static void push_weak_table(lua_State *L, const char *mode) {
  lua_newtable(L);
  lua_newtable(L);
  lua_pushstring(L, mode);
  lua_setfield(L, -2, "__mode");
  lua_setmetatable(L, -2);
}

static int open_keeper(lua_State *L) {
  luaL_checkversion(L);
  if (lua_getfield(L, LUA_REGISTRYINDEX, KEEPER) != LUA_TNIL) return 0;
  if (get_registered(L, LUA_PRELOAD_TABLE, "opscope") == LUA_TNIL && lua_istable(L, -2)) {
    lua_pushcfunction(L, opscope_hook_open_table);
    lua_setfield(L, -3, "opscope");
  }
  if (get_registered(L, LUA_LOADED_TABLE, LUA_DBLIBNAME) == LUA_TTABLE) {
    const int debug = lua_gettop(L);
    for (const luaL_Reg *ours = STAND_INS; ours->name; ours++) {
      lua_getfield(L, debug, ours->name);
      /* One with upvalues cannot be called from another's frame. */
      if (!lua_iscfunction(L, -1) || lua_getupvalue(L, -1, 1)) continue;
      lua_pushcclosure(L, ours->func, 1);
      lua_setfield(L, debug, ours->name);
    }
  }
  lua_State *keeper = lua_newthread(L);
  lua_sethook(keeper, NULL, 0, 0);
  /* With room to spare it never grows during a call, which is when Lua would run finalizers. */
  if (!lua_checkstack(keeper, KEEPER_ROOM)) return luaL_error(L, "not enough memory");
  push_weak_table(L, "v");
  push_weak_table(L, "k");
  lua_xmove(L, keeper, TASK_NAMES);
  lua_pushvalue(L, -1);
  lua_setfield(L, LUA_REGISTRYINDEX, KEEPER);
  return 1;
}

static int close_keeper(lua_State *L) {
  get_registered(L, LUA_PRELOAD_TABLE, "opscope");
  if (lua_tocfunction(L, -1) == opscope_hook_open_table) {
    lua_pushnil(L);
    lua_setfield(L, -3, "opscope");
  }
  if (get_registered(L, LUA_LOADED_TABLE, LUA_DBLIBNAME) == LUA_TTABLE) {
    const int debug = lua_gettop(L);
    for (const luaL_Reg *ours = STAND_INS; ours->name; ours++) {
      lua_getfield(L, debug, ours->name);
      if (lua_tocfunction(L, -1) == ours->func && lua_getupvalue(L, -1, 1)) lua_setfield(L, debug, ours->name);
    }
  }
  lua_pushnil(L);
  lua_setfield(L, LUA_REGISTRYINDEX, KEEPER);
  return 0;
}

/* Calls `work` with the top `arguments`, and leaves its result or its error. */
static bool protect(lua_State *L, lua_CFunction work, int arguments) {
  lua_pushcfunction(L, work);
  lua_insert(L, -1 - arguments);
  return lua_pcall(L, arguments, 1, 0) == LUA_OK;
}

bool opscope_hook_open(lua_State *L) {
  return protect(L, open_keeper, 0);
}

void opscope_hook_close(lua_State *keeper) {
  protect(keeper, close_keeper, 0);
}

/* Knowing functions */

static int store(lua_State *L) {
  lua_rawset(L, 1);
  return 0;
}

void opscope_hook_witness(lua_State *keeper, lua_Integer slot) {
  lua_pushvalue(keeper, WITNESSES);
  lua_pushinteger(keeper, slot);
  lua_pushvalue(keeper, -3);
  protect(keeper, store, 3);
  lua_pop(keeper, 1);
}

static int compile(lua_State *L) {
  const char *source = lua_touserdata(L, 1);
  return (*source == '@' ? luaL_loadfilex(L, source + 1, "t") : luaL_loadstring(L, source)) ? lua_error(L) : 1;
}

void opscope_hook_compile(const char *source, lua_Writer writer, void *dump) {
  lua_State *L = luaL_newstate();
  if (!L) return;
  lua_pushlightuserdata(L, (void *)source);
  if (protect(L, compile, 1)) lua_dump(L, writer, dump, 0);
  lua_close(L);
}

static int find_switches(lua_State *L) {
  static const char *const NAMES[] = {"yield", "resume", "close", "wrap"};
  lua_CFunction *found = lua_touserdata(L, 1);
  luaopen_coroutine(L);
  for (int i = 0; i < 4; i++) {
    lua_getfield(L, 2, NAMES[i]);
    found[i] = lua_tocfunction(L, -1);
  }
  lua_pushvalue(L, -1);
  lua_call(L, 1, 1);
  found[3] = lua_tocfunction(L, -1);
  return 0;
}

void opscope_hook_switches(lua_CFunction found[4]) {
  lua_State *L = luaL_newstate();
  if (!L) return;
  lua_pushlightuserdata(L, found);
  protect(L, find_switches, 1);
  lua_close(L);
}
