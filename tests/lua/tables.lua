-- Tables, metatables and the garbage collector.
local shuffled = {}
for i = 1, 5002 do shuffled[i] = i * 1237 % 5003 end
table.sort(shuffled, function(a, b) return a > b end)
for i, value in ipairs(shuffled) do assert(value == 5003 - i) end

local list = table.move({ 1, 2, 3 }, 1, 3, 3)
table.insert(list, 1, 0)
assert(table.remove(list, 3) == 2 and table.concat(list, ",") == "0,1,1,2,3")
assert(select("#", table.unpack({}, 1, 200)) == 200)

local mixed, count = {}, 0
for i = 1, 3000 do mixed["key" .. i], mixed[i + 0.5], mixed[-i] = i, i, i end
for i = 1, 3000, 2 do mixed["key" .. i] = nil end
for _ in pairs(mixed) do count = count + 1 end
assert(count == 7500)

local Vector = {}
local function vector(x, y) return setmetatable({ x = x, y = y }, Vector) end
function Vector.__add(a, b) return vector(a.x + b.x, a.y + b.y) end
function Vector.__eq(a, b) return a.x == b.x and a.y == b.y end
function Vector.__call(a, scale) return a.x * scale end
function Vector.__index(_, key) return key .. "?" end
assert(vector(1, 2) + vector(3, 4) == vector(4, 6) and vector(2, 0)(21) == 42)
assert(vector(0, 0).z == "z?")

local function tree(depth) return depth == 0 and {} or { tree(depth - 1), tree(depth - 1) } end
local function size(node) return node[1] and 1 + size(node[1]) + size(node[2]) or 1 end
for _, mode in ipairs { "generational", "incremental" } do
  collectgarbage(mode)
  local weak, finalised, kept = setmetatable({}, { __mode = "v" }), 0, tree(10)
  for i = 1, 100 do
    weak[i] = setmetatable(tree(6), { __gc = function() finalised = finalised + 1 end })
  end
  collectgarbage()
  assert(next(weak) == nil and finalised == 100 and size(kept) == 2047)
end
print("passed")
