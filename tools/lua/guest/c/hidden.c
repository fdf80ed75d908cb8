/* The standard library's C functions that no module holds, found by asking for them in a scratch state. */
#include "lauxlib.h"
#include "lualib.h"

static const char HIDDEN[] =
    "local hidden = {\n"
    "  ['ipairs iterator'] = ipairs {},\n"
    "  ['string.gmatch iterator'] = string.gmatch('', ''),\n"
    "  ['utf8.codes iterator'] = utf8.codes '',\n"
    "  ['utf8.codes lax iterator'] = utf8.codes('', true),\n"
    "  ['io.lines iterator'] = io.stdin:lines(),\n"
    "  ['coroutine.wrap resumer'] = coroutine.wrap(print),\n"
    "  ['package:__gc'] = (getmetatable(debug.getregistry()._CLIBS) or {}).__gc,\n"
    "}\n"
    "for i, kind in ipairs { 'preload', 'Lua', 'C', 'C root' } do\n"
    "  hidden['package.searchers.' .. kind] = package.searchers[i]\n"
    "end\n"
    "for event, method in pairs(getmetatable '') do hidden['string:' .. event] = method end\n"
    "return hidden";

static int collect(lua_State *L) {
  luaL_openlibs(L);
  return luaL_dostring(L, HIDDEN) ? lua_error(L) : 1;
}

void opscope_lua_hidden_functions(void (*found)(void *, const char *, lua_CFunction), void *names) {
  lua_State *L = luaL_newstate();
  if (!L) return;
  lua_pushcfunction(L, collect);
  if (lua_pcall(L, 0, 1, 0) == LUA_OK)
    for (lua_pushnil(L); lua_next(L, 1); lua_pop(L, 1))
      if (lua_iscfunction(L, -1)) found(names, lua_tostring(L, -2), lua_tocfunction(L, -1));
  lua_close(L);
}
