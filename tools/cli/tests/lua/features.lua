-- Every way in which Lua moves between functions. It prints what it sees, and raises no error.
local Money = {}
Money.__index = function(_, key) return key end
Money.__add = function(a, b) return coroutine.isyieldable() and coroutine.yield(a, b) or a end
Money.__lt = function() return coroutine.isyieldable() and coroutine.yield() end
Money.__call = function(_, n) return n end
Money.__close = function(_, cause) print("closed", cause) end
Money.__concat = function() return "joined" end
local function money() return setmetatable({}, Money) end

local function countdown(n, ...)
  if n == 0 then return select("#", ...) end
  return countdown(n - 1, n, ...)
end

local function fail(depth)
  local _ <close> = depth % 10 == 0 and money() or nil
  if depth == 0 then error({ code = 1 } and "deep") end
  fail(depth - 1)
end

local function generator()
  local sum = money() + 1
  print(sum, money() < money(), pcall(function()
    coroutine.yield("in pcall")
    fail(5)
  end))
  for value in coroutine.yield do
    if value == "stop" then break end
  end
  local _ <close> = money()
  coroutine.yield("left open")
end

local m = money()
print(m.field, m(3), m .. "x", rawequal(m + 1, m), m < m, countdown(20), 2 ^ 3 // 1, ~5 << 1)
print(pcall(fail, 25))
print(xpcall(fail, debug.traceback, 1))
print(pcall(string.rep))
print(pcall(function() return 1 + {} end))

local co = coroutine.create(generator)
for _, reply in ipairs({ 0, 5, true, 0, "go", "stop" }) do print((coroutine.resume(co, reply))) end
print(coroutine.close(co))
print(coroutine.resume(coroutine.create(fail), 3))
print(coroutine.wrap(function() return coroutine.wrap(countdown)(3) end)())

local list = { 5, 3, 9, 1, table.unpack({ 7, 2 }) }
table.sort(list, function(a, b) return a > b end)
print(table.concat(list), (("abc"):gsub(".", function(c) return c:upper() end)))
for x = 1.0, 0.0, -0.5 do print(x) end
for _ = 1, 0 do print("never") end
for _ in pairs({}) do print("never") end
local i = 0
repeat
  i = i + 1
  if i % 2 == 0 then goto continue end
  print(i > 1 and i or nil, not i, i == 3)
  ::continue::
until i >= 4
print(load("return 1 + 1")(), load("syntax error"), load(string.dump(money, true)) ~= nil)
