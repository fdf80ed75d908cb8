-- Floating point and table fields: bodies that pull on each other.
local function make_bodies(count)
  local bodies = {}
  for i = 1, count do
    bodies[i] = { x = math.cos(i) * i, y = math.sin(i) * i, vx = -math.sin(i), vy = math.cos(i), mass = 1 / i }
  end
  return bodies
end

local function advance(bodies, dt)
  for i = 1, #bodies do
    local a = bodies[i]
    for j = i + 1, #bodies do
      local b = bodies[j]
      local dx, dy = b.x - a.x, b.y - a.y
      local squared = dx * dx + dy * dy + 0.01
      local pull = dt / (squared * math.sqrt(squared))
      a.vx, a.vy = a.vx + dx * b.mass * pull, a.vy + dy * b.mass * pull
      b.vx, b.vy = b.vx - dx * a.mass * pull, b.vy - dy * a.mass * pull
    end
    a.x, a.y = a.x + a.vx * dt, a.y + a.vy * dt
  end
end

local bodies = make_bodies(12)
for _ = 1, tonumber(arg[1]) or 16000 do advance(bodies, 0.001) end
print(string.format("%.6f", bodies[1].x))
