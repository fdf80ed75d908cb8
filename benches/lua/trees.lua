-- Allocation and collection: many short-lived trees beside one that stays.
local function grow(depth)
  if depth == 0 then return {} end
  return { grow(depth - 1), grow(depth - 1) }
end

local function size(tree)
  if not tree[1] then return 1 end
  return 1 + size(tree[1]) + size(tree[2])
end

local kept, total = grow(14), 0
for round = 1, tonumber(arg[1]) or 500 do total = total + size(grow(6 + round % 6)) end
print(total + size(kept))
