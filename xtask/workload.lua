-- A mix of calls, arithmetic, tables, strings and garbage, for timing an interpreter.

local function fibonacci(n)
  return n < 2 and n or fibonacci(n - 1) + fibonacci(n - 2)
end

local function primes_below(limit)
  local composite, count = {}, 0
  for n = 2, limit - 1 do
    if not composite[n] then
      count = count + 1
      for multiple = n * n, limit - 1, n do composite[multiple] = true end
    end
  end
  return count
end

local function tree(depth)
  return depth == 0 and {} or { tree(depth - 1), tree(depth - 1) }
end

local function size(node)
  return node[1] and 1 + size(node[1]) + size(node[2]) or 1
end

local function sorted_words(count)
  local words, state = {}, 1
  for index = 1, count do
    state = (state * 1103515245 + 12345) % 2147483648
    words[index] = ("%x"):format(state):gsub("%d", "n")
  end
  table.sort(words)
  return #table.concat(words) > count
end

local function inverse_squares(count)
  local sum = 0.0
  for n = 1, count do sum = sum + 1 / (n * n) end
  return math.floor(sum * 1000)
end

assert(fibonacci(30) == 832040)
assert(primes_below(1000000) == 78498)
assert(size(tree(17)) == 262143)
assert(sorted_words(50000))
assert(inverse_squares(5000000) == 1644)
