-- Integer and floating-point arithmetic, and conversions between them.
local function factorial(n) return n < 2 and 1 or n * factorial(n - 1) end
assert(factorial(20) == 2432902008176640000)
assert(factorial(21) == -4249290049419214848, "integers wrap")

local function same(value) return value end -- keeps the compiler from folding
assert(same(-7) // 2 == -4 and same(-7) % 2 == 1 and same(7) % -2 == -1)
assert(same(-7.5) // 2 == -4.0 and same(5.5) % -2 == -0.5)
assert(same(math.mininteger) // -1 == math.mininteger)
assert(same(1) << 63 == math.mininteger and same(-1) >> 60 == 15 and same(1) << 64 == 0)
assert(same(0xF0) & 0x3C == 0x30 and same(0xF0) ~ 0x3C == 0xCC and ~same(0) == -1)
assert(same(2) ^ 53 == 9007199254740992 and same(2) ^ 53 < 9007199254740993)
assert(same(0) / 0 ~= same(0) / 0 and same(1) / 0 == math.huge)
assert(math.tointeger(3.0) == 3 and math.tointeger(3.5) == nil and math.type(2 ^ 2) == "float")
assert(math.ult(1, -1) and math.floor(-0.5) == -1 and math.fmod(-7, 2) == -1)
assert(tonumber("0x1.8p1") == 3.0 and tonumber("zz", 36) == 1295 and tonumber("1e") == nil)

local composite, primes = {}, 0
for n = 2, 30000 do
  if not composite[n] then
    primes = primes + 1
    for multiple = n * n, 30000, n do composite[multiple] = true end
  end
end
assert(primes == 3245)

local area = 0
for x = 0.00005, 1, 0.0001 do area = area + math.sqrt(1 - x * x) * 0.0001 end
assert(math.abs(4 * area - math.pi) < 1e-6)
print("passed")
