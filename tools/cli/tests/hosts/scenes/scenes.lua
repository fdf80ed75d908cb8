-- The scenes that every host plays. Usage: scenes.lua SCENE NUMBER
local scenes = {}

local function tiny() for _ = 1, 1000 do end end
local function long(units) for _ = 1, 1000 * units do end end

local function split(rounds, calls, units)
  local many = coroutine.wrap(function()
    repeat for _ = 1, calls do tiny() end until coroutine.yield()
  end)
  for _ = 1, rounds do many() long(units) end
end
scenes["mostly-tiny"] = function(n) split(n, 30, 10) end
scenes["mostly-long"] = function(n) split(n, 10, 30) end

local function unit() end
local function caller()
  for _ = 1, 10000 do end
  unit()
  for _ = 1, 10000 do end
end
function scenes.around(n) for _ = 1, n do caller() end end

local function a3() end
local function a2() a3() end
local function a1() a2() end
local function b3() end
local function b2() b3() end
local function b1() b2() end
function scenes.alternate(n) for _ = 1, n do a1() b1() end end

local relay
local function fib(n) return n < 2 and n or relay(n - 1) + fib(n - 2) end
function relay(n) return (fib(n)) end
function scenes.recur(n) for _ = 1, n do assert(fib(10) == 55) end end

local function down(n) if n > 1 then down(n - 1) else long(30000) end end
function scenes.deep(n) down(n) end

local function fan(n)
  local function left() fan(n - 1) end
  local function right() fan(n - 1) end
  if n > 0 then left() right() else unit() end
end
function scenes.spread(n) fan(n) end

function scenes.units(n) for _ = 1, n do unit() end end

local function shout() io.write "0123456789abcde\n" end
function scenes.flood(n) for _ = 1, n do shout() end end

function scenes.forever(n)
  scenes.units(n) shout() io.flush()
  while true do tiny() end
end

local function quit() os.exit(0) end
function scenes.stop(n) scenes.units(n) quit() shout() end

-- The rest are Lua's alone.

function scenes.generate(n)
  for i = 1, n do load(("local unit = ... local function f%d() unit() end f%d()"):format(i, i), "=generated")(unit) end
end

function scenes.coroutines(n)
  for i = 1, n do coroutine.wrap(function() unit() if i % 2 == 0 then coroutine.yield() end end)() end
end

function scenes.fork(n)
  local native = require "native"
  scenes.units(n)
  for _, ending in ipairs { os.exit, native.exit, function() native.raise_term() long(1e6) end, error, tostring } do
    io.flush()
    local child = native.fork()
    if child == 0 then
      scenes.units(100 * n)
      return ending(3)
    end
    print(native.wait(child))
  end
  scenes.units(n)
end

function scenes.leave(n) scenes.units(n) require "native".exit(3) end

function scenes.alarm(n)
  local native = require "native"
  for _ = 1, n do long(3000) assert(native.nap(10)) end
  native.set_alarm(50)
  print(native.nap(20000), native.alarms())
end

function scenes.reuse(n)
  local reset, pooled = require "native".reset, coroutine.create(tiny)
  local function body() unit() coroutine.yield() end
  for _ = 1, n do assert(coroutine.resume(reset(pooled, body))) end
end

-- Three quarters of every n microseconds of the wall clock go to `early`, for 3 seconds of CPU time.
function scenes.beat(n)
  local now = require "native".microseconds
  local function early() repeat tiny() until now() % n >= 0.75 * n end
  local function late() repeat tiny() until now() % n < 0.75 * n end
  while os.clock() < 3 do for _ = 1, 100 do early() late() end end
end

local function spin(seconds)
  local deadline = os.clock() + seconds
  repeat long(100) until os.clock() > deadline
end

-- The files get the numbers 0 to 7, and stay open until the process exits.
local data_files = {}
function scenes.daemonize(n)
  local native = require "native"
  scenes.units(n)
  native.close_all()
  for index = 1, 8 do data_files[index] = assert(io.open("data" .. index, "w")) end
  native.leave_directory()
  spin(0.7)
  scenes.units(n)
  for _, file in ipairs(data_files) do assert(file:write "mine\n"):flush() end
  native.exit(0)
end

function scenes.redirect(n) print(require "native".redirect_stdout(n) .. " failures") end

function scenes.descriptors()
  local is_open, open_descriptors = require "native".is_open, {}
  spin(0.05)
  for descriptor = 0, 1023 do
    if is_open(descriptor) then table.insert(open_descriptors, descriptor) end
  end
  print(table.concat(open_descriptors, " "))
end

local function sandboxed() spin(0.3) end
function scenes.sandbox() spin(0.1) require "seccomp" dofile "late.lua" sandboxed() end
function scenes.sandbox_forever() require "seccomp" while true do sandboxed() end end

function scenes.handlers()
  spin(0.05)
  print(require "native".count_unsafe_handlers() .. " unsafe handlers")
end

function scenes.alternate_stack()
  local native = require "native"
  assert(native.install_alternate_stack() == 0)
  spin(0.3)
  print(native.get_alternate_stack_usage())
end

function scenes.chain(n)
  local native = require "native"
  native.chain_term()
  native.raise_term()
  spin(0.1)
  scenes.units(n)
end

local function recurse_forever() return 1 + recurse_forever() end
function scenes.overflow() for _ = 1, 3 do print(pcall(recurse_forever)) end end

scenes[arg[1]](tonumber(arg[2]))
