// A Go program that embeds Lua. Goroutines have stacks that are too small for a signal handler.
//
// It alternates between a script and goroutines for 4 seconds, and prints the CPU time of the script in
// nanoseconds. With the argument "locked", the script stays on one thread, and each turn lasts for many samples.
package main

/*
#cgo pkg-config: lua5.4
#include <stdlib.h>
#include <time.h>
#include "lauxlib.h"
#include "lualib.h"

static long long get_cpu_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static long long run_script(lua_State *L, const char *script) {
  const long long start_ns = get_cpu_ns();
  if (luaL_dostring(L, script)) abort();
  return get_cpu_ns() - start_ns;
}
*/
import "C"

import (
	"fmt"
	"os"
	"runtime"
	"sync"
	"time"
)

func fib(n int) int {
	if n < 2 {
		return n
	}
	return fib(n-1) + fib(n-2)
}

func runGoroutines() {
	var group sync.WaitGroup
	for i := 0; i < 100; i++ {
		group.Add(1)
		go func() {
			defer group.Done()
			runtime.Gosched()
			if fib(18) != 2584 {
				panic("fib(18) is wrong")
			}
		}()
	}
	group.Wait()
}

func main() {
	repeatCount := 1
	if os.Args[1] == "locked" {
		runtime.LockOSThread()
		repeatCount = 40
	}
	state := C.luaL_newstate()
	C.luaL_openlibs(state)
	C.run_script(state, C.CString(`require("opscope").start { output = "go.opscope" }`))
	script := C.CString(`for _ = 1, math.random(400000) do end`)
	var scriptNs C.longlong
	for end := time.Now().Add(4 * time.Second); time.Now().Before(end); {
		for i := 0; i < repeatCount; i++ {
			scriptNs += C.run_script(state, script)
		}
		runGoroutines()
		for i := 0; i < repeatCount; i++ {
			fib(26)
		}
	}
	C.lua_close(state)
	fmt.Println(scriptNs)
}
