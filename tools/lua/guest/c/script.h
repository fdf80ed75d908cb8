/* The `opscope` table for Lua scripts. docs/lua.md describes its functions. */
#ifndef OPSCOPE_SCRIPT_H
#define OPSCOPE_SCRIPT_H

#include "lua.h"
#include "opscope.h"

/* What the table needs from its host. It must outlive the interpreter. */
typedef struct opscope_script {
  const opscope_profiler *profiler;
  opscope_probe *probe;
  size_t index; /* of this interpreter, from 0 */
  size_t count; /* of all interpreters */
  /* The task that stands for a coroutine, or NULL if the host keeps none. */
  opscope_task *(*task_of)(lua_State *coroutine);
  /* Set during each call on `probe`. The host's signal handler must not use the probe while it is. */
  volatile bool is_probe_in_use;
} opscope_script;

/* Puts the table's loader into package.preload. It may raise a memory error. */
void opscope_lua_preload(lua_State *L, opscope_script *script);

/* A host that can come and go while the interpreter lives, and that does not always enter frames. */
typedef struct opscope_visitor {
  /* Never NULL. While nobody records, the profiler and the probe in it are. */
  opscope_script *(*find)(lua_State *L);
  /* Differs whenever the profiler may. */
  uint32_t (*visit)(lua_State *L);
  void (*enter_zone)(lua_State *L, uint32_t zone);
  bool (*is_inside)(lua_State *L, uint32_t zone);
  /* Names the coroutine in argument 2. */
  void (*name_task)(lua_State *L, uint32_t name);
  /* The script has changed what is recorded. */
  void (*steered)(lua_State *L);
} opscope_visitor;

/* Pushes the table for such a host, and returns 1. It may raise a memory error. */
int opscope_lua_open(lua_State *L, const opscope_visitor *visitor);

/* `opscope.zone`. A frame of it that has a callee stands for the zone that its argument 1 names. */
int opscope_lua_zone(lua_State *L);

#endif
