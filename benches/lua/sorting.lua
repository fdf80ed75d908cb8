-- Sorting: in Lua itself, and by the library with a comparison that it calls back.
local function numbers(count, seed)
  local list = {}
  for i = 1, count do
    seed = (seed * 48271) % 2147483647
    list[i] = seed
  end
  return list
end

local function merge_sort(list, spare, from, to)
  if from >= to then return end
  local middle = (from + to) // 2
  merge_sort(list, spare, from, middle)
  merge_sort(list, spare, middle + 1, to)
  local left, right = from, middle + 1
  for i = from, to do
    if right > to or (left <= middle and list[left] <= list[right]) then
      spare[i], left = list[left], left + 1
    else
      spare[i], right = list[right], right + 1
    end
  end
  for i = from, to do list[i] = spare[i] end
end

local check = 0
for round = 1, tonumber(arg[1]) or 20 do
  local ours, theirs = numbers(8000, round), numbers(8000, round)
  merge_sort(ours, numbers(8000, 1), 1, #ours)
  table.sort(theirs, function(a, b) return a > b end)
  check = check + ours[1] + theirs[1]
end
print(check)
