-- Recursion, a tail call, an error, a coroutine, garbage, a branch never taken and a function never called.
local function fib(n)
  if n < 2 then return n end
  return fib(n - 1) + fib(n - 2)
end

local function work(n) return fib(n) end

local function fail() error("expected") end

local function unused() return 0 end

local function squares()
  for i = 1, 20 do coroutine.yield({ i * i }) end
end

for _ = 1, tonumber(arg[1]) do
  local sum = work(12)
  for square in coroutine.wrap(squares) do sum = sum + square[1] end
  if pcall(fail) then print(unused(), sum) end
end
