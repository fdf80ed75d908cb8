-- The string library: building text, matching patterns and counting words.
local SYLLABLES = { "ka", "lo", "mi", "ren", "tu", "sha", "vor", "e", "pli", "don" }

local function make_text(words, seed)
  local parts = {}
  for i = 1, words do
    seed = (seed * 1103515245 + 12345) % 2147483648
    local word = SYLLABLES[seed % 10 + 1] .. SYLLABLES[seed // 16 % 10 + 1] .. SYLLABLES[seed // 512 % 10 + 1]
    parts[i] = i % 9 == 0 and word:upper() .. "." or word
  end
  return table.concat(parts, " ")
end

local function most_common(text)
  local counts, best, most = {}, "", 0
  for word in text:lower():gmatch("%a+") do counts[word] = (counts[word] or 0) + 1 end
  for word, count in pairs(counts) do
    if count > most or (count == most and word < best) then best, most = word, count end
  end
  return best
end

local length = 0
for round = 1, tonumber(arg[1]) or 100 do
  local text = make_text(5000, round)
  length = length + #text:gsub(most_common(text), "<%0>")
end
print(length)
