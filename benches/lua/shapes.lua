-- Objects: method calls through metatables, inheritance and operator metamethods.
local Vector = {}
Vector.__index = Vector
local function vector(x, y) return setmetatable({ x = x, y = y }, Vector) end
function Vector.__add(a, b) return vector(a.x + b.x, a.y + b.y) end
function Vector:length() return math.sqrt(self.x * self.x + self.y * self.y) end

local Shape = {}
Shape.__index = Shape
function Shape:move(by) self.at = self.at + by end
function Shape:weight() return self:area() / (1 + self.at:length()) end

local Circle, Square = setmetatable({}, Shape), setmetatable({}, Shape)
Circle.__index, Square.__index = Circle, Square
function Circle:area() return math.pi * self.size ^ 2 end
function Square:area() return self.size * self.size end

local shapes = {}
for i = 1, 100 do shapes[i] = setmetatable({ size = i, at = vector(i, -i) }, i % 3 == 0 and Circle or Square) end

local wind, total = vector(0.5, 0.25), 0
for _ = 1, tonumber(arg[1]) or 4500 do
  for _, shape in ipairs(shapes) do
    shape:move(wind)
    total = total + shape:weight()
  end
end
print(string.format("%.3f", total))
