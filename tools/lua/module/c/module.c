/* `require "opscope"`: the table for scripts, with `start` and `stop`. It is C because it raises Lua errors. */
#include <stdbool.h>
#include <string.h>

#include "lauxlib.h"

/* In the order of the fields of `Request` in src/request.rs. */
static const char *const OPTIONS[] = {"level", "output", "rate", "history", "heap", NULL};
enum { OPTION_COUNT = sizeof OPTIONS / sizeof *OPTIONS - 1 };

/* src/lib.rs. Each leaves a text for opscope_module_answer: the profile's path, or else what went wrong. */
bool opscope_module_start(const void *member, lua_State *L, const char *const *request);
bool opscope_module_stop(const void *member, bool is_explicit_stop);
bool opscope_module_is_running(const void *member);
const char *opscope_module_answer(void);

/* opscope-lua-hook */
int opscope_hook_open_table(lua_State *L);

/* The registry's key for a userdata that stands for this state. Its finalizer stops the profiler. */
static const char MEMBER[] = "opscope.member";

static const void *member(lua_State *L) {
  lua_getfield(L, LUA_REGISTRYINDEX, MEMBER);
  return lua_touserdata(L, -1);
}

static int closing(lua_State *L) {
  opscope_module_stop(lua_touserdata(L, 1), false);
  return 0;
}

/* The script's path, from the table `arg` that lua5.4 makes. */
static const char *program(lua_State *L) {
  lua_pushglobaltable(L);
  lua_pushliteral(L, "arg");
  return lua_rawget(L, -2) == LUA_TTABLE && lua_rawgeti(L, -1, 0) == LUA_TSTRING ? lua_tostring(L, -1) : NULL;
}

static int start(lua_State *L) {
  const char *request[OPTION_COUNT + 1] = {NULL};
  lua_settop(L, 1);
  if (!lua_isnil(L, 1)) {
    luaL_checktype(L, 1, LUA_TTABLE);
    /* Each value stays on the stack, beneath a copy of its key. */
    for (lua_pushnil(L); lua_next(L, 1); lua_pushvalue(L, -2)) {
      const char *key = lua_type(L, -2) == LUA_TSTRING ? lua_tostring(L, -2) : "?";
      int option = 0;
      while (OPTIONS[option] && strcmp(OPTIONS[option], key) != 0) option++;
      if (!OPTIONS[option]) return luaL_error(L, "unknown option '%s': use level, output, rate, history or heap", key);
      if (!(request[option] = lua_tostring(L, -1)))
        return luaL_error(L, "option '%s' must be a string or a number", key);
    }
  }
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  request[OPTION_COUNT] = program(L);
  const void *self = member(L);
  const bool is_new = !opscope_module_is_running(self);
  if (is_new && !opscope_module_start(self, L, request)) return luaL_error(L, "opscope: %s", opscope_module_answer());
  lua_pushboolean(L, is_new);
  return 1;
}

static int stop(lua_State *L) {
  const bool is_stopped = opscope_module_stop(member(L), true);
  luaL_pushfail(L);
  lua_pushstring(L, opscope_module_answer());
  return is_stopped ? 1 : 2;
}

/* `lua5.4 -l` loads a module before any Lua code runs, and leaves nobody who could call `start`. */
static bool is_loaded_by_a_script(lua_State *L) {
  lua_Debug frame;
  for (int level = 0; lua_getstack(L, level, &frame) && lua_getinfo(L, "S", &frame); level++)
    if (strcmp(frame.what, "C") != 0) return true;
  return false;
}

int opscope_module_open(lua_State *L) {
  static const luaL_Reg FUNCTIONS[] = {{"start", start}, {"stop", stop}, {NULL, NULL}};
  luaL_checkversion(L);
  if (!member(L)) {
    lua_newuserdatauv(L, 1, 0);
    lua_newtable(L);
    lua_pushcfunction(L, closing);
    lua_setfield(L, -2, "__gc");
    lua_setmetatable(L, -2);
    lua_setfield(L, LUA_REGISTRYINDEX, MEMBER);
  }
  opscope_hook_open_table(L);
  luaL_setfuncs(L, FUNCTIONS, 0);
  if (!is_loaded_by_a_script(L)) {
    lua_pushcfunction(L, start);
    lua_call(L, 0, 0);
  }
  return 1;
}
