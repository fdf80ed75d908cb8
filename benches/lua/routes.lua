-- A small whole program: shortest routes over a grid of tolls, with a priority queue.
local Queue = {}
Queue.__index = Queue

function Queue.new()
  return setmetatable({ size = 0 }, Queue)
end

function Queue:push(item)
  local at = self.size + 1
  self.size = at
  while at > 1 and self[at // 2].cost > item.cost do
    self[at] = self[at // 2]
    at = at // 2
  end
  self[at] = item
end

function Queue:pop()
  local first, last, at = self[1], self[self.size], 1
  self.size = self.size - 1
  while 2 * at <= self.size do
    local child = 2 * at
    if child < self.size and self[child + 1].cost < self[child].cost then child = child + 1 end
    if last.cost <= self[child].cost then break end
    self[at], at = self[child], child
  end
  self[at] = last
  return first
end

local SIDE = 120
local STEPS = { { 1, 0 }, { -1, 0 }, { 0, 1 }, { 0, -1 } }

local function toll(x, y, seed)
  return (x * 7919 + y * 104729 + x * y * seed) % 23 + 1
end

local function cheapest(seed)
  local queue, best = Queue.new(), { [SIDE + 1] = 0 }
  queue:push({ x = 1, y = 1, cost = 0 })
  while true do
    local here = queue:pop()
    if here.x == SIDE and here.y == SIDE then return here.cost end
    for _, step in ipairs(STEPS) do
      local x, y = here.x + step[1], here.y + step[2]
      if math.min(x, y) >= 1 and math.max(x, y) <= SIDE then
        local cost, cell = here.cost + toll(x, y, seed), x * SIDE + y
        if cost < (best[cell] or math.huge) then
          best[cell] = cost
          queue:push({ x = x, y = y, cost = cost })
        end
      end
    end
  end
end

local total = 0
for seed = 1, tonumber(arg[1]) or 8 do total = total + cheapest(seed) end
print("cheapest routes cost " .. total)
