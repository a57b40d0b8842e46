-- Closures, coroutines, errors, and code that is compiled while the script runs.
local counters = {}
for i = 1, 3 do counters[i] = function() i = i + 10 return i end end
assert(counters[1]() == 11 and counters[1]() == 21 and counters[3]() == 13)

local function down(n) if n == 0 then return "ground" end return down(n - 1) end
assert(down(300000) == "ground", "tail calls need no stack")

local function permute(items, n)
  if n == 1 then return coroutine.yield(table.concat(items)) end
  for i = 1, n do
    items[i], items[n] = items[n], items[i]
    permute(items, n - 1)
    items[i], items[n] = items[n], items[i]
  end
end
local seen, total = {}, 0
for word in coroutine.wrap(function() permute({ 1, 2, 3, 4, 5, 6 }, 6) end) do
  assert(not seen[word])
  seen[word], total = true, total + 1
end
assert(total == 720)

local closed = {}
local function closer(name)
  return setmetatable({}, { __close = function() closed[#closed + 1] = name end })
end
local succeeded, thrown = pcall(function()
  local first <close> = closer("first")
  local second <close> = closer("second")
  error { code = 7 }
end)
assert(not succeeded and thrown.code == 7 and table.concat(closed, " ") == "second first")

local function endless() return 1 + endless() end
assert(select(2, pcall(endless)):find("stack overflow"))
assert(select(2, pcall(function() local absent return absent.x end)):find("local 'absent'"))
assert(select(2, load("x = = 1")):find("unexpected symbol"))

local sum = load [[
  local total, i = 0, 0
  ::again::
  i = i + 1
  total = total + select(i, ...)
  if i < select("#", ...) then goto again end
  return total
]]
assert(load(string.dump(sum, true), "sum", "b")(1, 2, 3.5) == 6.5)
print("passed")
