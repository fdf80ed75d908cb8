/* Runs a script as `lua5.4 script args...` does: the same `arg`, LUA_INIT, collector mode, messages and
 * exit status. It is C because Lua's errors must not jump across a Rust frame. */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "lauxlib.h"
#include "lua.h"
#include "lualib.h"

#define PROGRAM "lua5.4"

/* The points at which a profiler takes part. The baseline defines none. */
#ifndef RUNNER_HOOKS
#define runner_begin(L, host) ((void)(host))
#define runner_failed(L) ((void)0)
#define runner_exiting(L) ((void)0)
#define runner_end(L) ((void)0)
#define runner_closing(L) ((void)0)
#else
#include RUNNER_HOOKS
#endif

typedef struct Run {
  int argc;
  char **argv; /* the script, then its arguments */
  void *host;
  volatile int status;
  jmp_buf exited;
} Run;

/* The interpreter that this thread runs, for the handler of a signal. */
static __thread lua_State *volatile interruptible;

static void raise_interrupted(lua_State *L, lua_Debug *unused) {
  (void)unused;
  lua_sethook(L, NULL, 0, 0);
  luaL_error(L, "interrupted!");
}

/* A signal handler that does what Ctrl-C does under lua5.4, to the script on this thread. While that is being
 * compiled or closed there is no way to raise an error, so it raises a second Ctrl-C, which ends the process. */
void runner_interrupt(int signal) {
  (void)signal;
  if (interruptible)
    lua_sethook(interruptible, raise_interrupted, LUA_MASKCALL | LUA_MASKRET | LUA_MASKLINE | LUA_MASKCOUNT, 1);
  else
    raise(SIGINT);
}

/* os.exit, which ends this interpreter but leaves the process to the others. */
static int exit_interpreter(lua_State *L) {
  Run *run = lua_touserdata(L, lua_upvalueindex(1));
  run->status = lua_isboolean(L, 1) ? !lua_toboolean(L, 1) : (int)luaL_optinteger(L, 1, 0);
  interruptible = NULL;
  runner_exiting(L);
  if (lua_toboolean(L, 2)) lua_close(L);
  longjmp(run->exited, 1);
}

static int add_traceback(lua_State *L) {
  const char *message = lua_tostring(L, 1);
  runner_failed(L);
  if (!message && luaL_callmeta(L, 1, "__tostring") && lua_type(L, -1) == LUA_TSTRING) return 1;
  if (!message) message = lua_pushfstring(L, "(error object is a %s value)", luaL_typename(L, 1));
  luaL_traceback(L, L, message, 1);
  return 1;
}

static int succeeded(lua_State *L, int status) {
  if (status != LUA_OK) {
    const char *message = lua_tostring(L, -1);
    fprintf(stderr, PROGRAM ": %s\n", message ? message : "(error message not a string)");
  }
  return status == LUA_OK;
}

/* Calls the chunk that was just loaded, if it was. */
static int run_chunk(lua_State *L, int status, int argc, char **argv) {
  if (status == LUA_OK) {
    int handler = lua_gettop(L);
    lua_pushcfunction(L, add_traceback);
    lua_insert(L, handler);
    luaL_checkstack(L, argc + 3, "too many arguments to script");
    for (int i = 0; i < argc; i++) lua_pushstring(L, argv[i]);
    interruptible = L;
    status = lua_pcall(L, argc, 0, handler);
    interruptible = NULL;
  }
  return succeeded(L, status);
}

static int run_init(lua_State *L) {
  const char *name = getenv("LUA_INIT_5_4") ? "=LUA_INIT_5_4" : "=LUA_INIT";
  const char *code = getenv(name + 1);
  if (!code) return 1;
  if (code[0] == '@') return run_chunk(L, luaL_loadfile(L, code + 1), 0, NULL);
  return run_chunk(L, luaL_loadbuffer(L, code, __builtin_strlen(code), name), 0, NULL);
}

static int run_script(lua_State *L) {
  Run *run = lua_touserdata(L, 1);
  luaL_openlibs(L);
  lua_getglobal(L, "os");
  lua_pushvalue(L, 1);
  lua_pushcclosure(L, exit_interpreter, 1);
  lua_setfield(L, -2, "exit");
  lua_createtable(L, run->argc - 1, 2);
  for (int i = -1; i < run->argc; i++) {
    lua_pushstring(L, i < 0 ? PROGRAM : run->argv[i]);
    lua_rawseti(L, -2, i);
  }
  lua_setglobal(L, "arg");
  lua_gc(L, LUA_GCRESTART);
  lua_gc(L, LUA_GCGEN, 0, 0);
  runner_begin(L, run->host);
  run->status = !(run_init(L) && run_chunk(L, luaL_loadfile(L, run->argv[0]), run->argc - 1, run->argv + 1));
  runner_end(L);
  return 0;
}

/* Runs argv[0] with the other arguments in a new interpreter, and returns its exit status. */
int runner_run(int argc, char **argv, void *host) {
  Run run = {.argc = argc, .argv = argv, .host = host, .status = 1};
  lua_State *L = luaL_newstate();
  if (!L) {
    fputs(PROGRAM ": cannot create state: not enough memory\n", stderr);
  } else if (!setjmp(run.exited)) {
    lua_gc(L, LUA_GCSTOP);
    lua_pushcfunction(L, run_script);
    lua_pushlightuserdata(L, &run);
    succeeded(L, lua_pcall(L, 1, 0, 0));
    runner_closing(L);
    lua_close(L);
  }
  fflush(stdout);
  return run.status;
}
