-- Gives every view something to show, for each of N functions. Usage: everything.lua N
local opscope = require "opscope"

local functions = {}
for first = 1, tonumber(arg[1]), 100 do
  local lines = { "local t, opscope = ..." }
  for n = first, first + 99 do
    lines[#lines + 1] = ("function t.f%d(x) if x > 1 then opscope.charge() end return { x } end"):format(n)
  end
  local module = {}
  assert(load(table.concat(lines, "\n"), "=module " .. first))(module, opscope)
  functions[#functions + 1] = module
end

for index, module in ipairs(functions) do
  local job = coroutine.create(function()
    for _, f in pairs(module) do for x = 1, 3 do f(x) end end
  end)
  assert(opscope.zone("job", coroutine.resume, opscope.task("job " .. index, job)))
  opscope.log("done with module " .. index)
end
opscope.save_history()
