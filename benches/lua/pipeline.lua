-- Coroutines and errors: a chain of generators that feeds a parser, which sometimes fails.
local function readings(count)
  return coroutine.wrap(function()
    for i = 1, count do coroutine.yield(i % 50 == 0 and "lost" or "t=" .. i % 97) end
  end)
end

local function parse(line)
  return tonumber(line:match("^t=(%d+)$") or error("bad reading"))
end

local function values(lines)
  return coroutine.wrap(function()
    for line in lines do
      local ok, value = pcall(parse, line)
      if ok then coroutine.yield(value) end
    end
  end)
end

local total = 0
for _ = 1, tonumber(arg[1]) or 300 do
  for value in values(readings(1000)) do total = total + value end
end
print(total)
