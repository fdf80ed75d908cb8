-- Backtracking: branches that are hard to predict, and bit operations.
local function solutions(size)
  local placed = {}
  local function is_safe(row, column)
    for earlier = 1, row - 1 do
      local other = placed[earlier]
      if other == column or other - column == row - earlier or column - other == row - earlier then return false end
    end
    return true
  end
  local function search(row, used)
    if row > size then return 1 end
    local found = 0
    for column = 1, size do
      if used & 1 << column == 0 and is_safe(row, column) then
        placed[row] = column
        found = found + search(row + 1, used | 1 << column)
      end
    end
    return found
  end
  return search(1, 0)
end

print(solutions(tonumber(arg[1]) or 11))
