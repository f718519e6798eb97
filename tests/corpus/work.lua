-- Work for every part of the interpreter. Nothing printed depends on addresses or on hash order.
local rounds = ...
local tasks = {}
local function task(name, run) tasks[#tasks + 1] = { name, run } end

task("calls", function()
  local function fib(n) if n < 2 then return n end return fib(n - 1) + fib(n - 2) end
  local function count(n, ...) if n == 0 then return select("#", ...) end return count(n - 1, n, ...) end
  return fib(26), count(200)
end)

task("integers", function()
  local composite, primes, mix = {}, 0, 88172645463325252
  for n = 2, 200000 do
    if not composite[n] then
      primes = primes + 1
      for multiple = n * n, 200000, n do composite[multiple] = true end
    end
    mix = (mix ~ mix << 13 ~ mix >> 7) + mix // n - mix % -n
  end
  return primes, mix, math.mininteger // -1, math.ult(1, -1), -7 // 2, 1 << 64, math.tointeger(2 ^ 53)
end)

task("floats", function()
  local inside, sum = 0, 0.0
  for y = -1, 1, 1 / 40 do
    for x = -2, 0.5, 1 / 40 do
      local re, im, steps = 0.0, 0.0, 0
      while steps < 60 and re * re + im * im < 4 do re, im, steps = re * re - im * im + x, 2 * re * im + y, steps + 1 end
      inside = inside + steps // 60
      sum = sum + math.sin(x) * math.exp(y) + math.sqrt(steps) + math.floor(x * 9) + math.fmod(x, 0.3) + x % 0.7
    end
  end
  math.randomseed(7)
  return inside, ("%.17g %a"):format(sum, sum), math.random(1 << 40), math.random(), 1e308 * 10, -0.0, 0 / 0 ~= 0 / 0,
    2 ^ 63 == math.maxinteger, 2 ^ 53 < (1 << 53) + 1, tonumber("0x1.8p1"), tonumber("zz", 36), math.modf(-3.75)
end)

task("tables", function()
  local list, map, seed = {}, {}, 1
  for i = 1, 30000 do
    seed = seed * 48271 % 2147483647
    list[i], map["k" .. seed % 5000], map[seed % 977 + 0.5] = seed, i, i
  end
  table.sort(list, function(a, b) return a > b end)
  for i = 1, 300 do table.insert(list, i, table.remove(list)) end
  local total = 0
  for _, value in pairs(map) do total = total + value end
  return total, table.concat(table.move(list, 290, 310, 1, {}), ","), table.unpack(list, 29998)
end)

task("strings", function()
  local words = {}
  for i = 1, 8000 do words[i] = ("%s%d (%5.2f)"):format(("ab"):rep(i % 4 + 1), i, i / 7) end
  local text, digits = table.concat(words, " "), 0
  for number in text:gmatch("%f[%d]%d+") do digits = digits + number end
  local swapped, count = text:gsub("(%a+)(%d+) %b()", function(a, n) return n .. a:upper():reverse() end)
  local packed = string.pack("<i3 >I8 d z s2", -2, 1 << 60, 1 / 3, "zero", "counted")
  return digits, count, swapped:sub(-60), text:find("abab777", 1, true), ("%q"):format(packed), "a\0b" < "a\0c",
    utf8.len(utf8.char(72, 228, 8364, 128512)), string.unpack("<i3 >I8 d z s2", packed)
end)

task("objects", function()
  local Point = {}
  Point.__index = Point
  local function new(x, y) return setmetatable({ x = x, y = y }, Point) end
  function Point.__add(a, b) return new(a.x + b.x, a.y + b.y) end
  function Point.__lt(a, b) return a:norm() < b:norm() end
  function Point.__concat(a, b) return tostring(a) .. b end
  function Point:__tostring() return self.x .. ":" .. self.y end
  function Point:norm() return self.x ^ 2 + self.y ^ 2 end
  local at, closed = new(0, 0), 0
  for i = 1, 50000 do
    local _ <close> = i % 100 == 0 and setmetatable({}, { __close = function() closed = closed + 1 end }) or nil
    at = at + new(i % 3, at < new(i, 9) and 1 or -1)
  end
  return at .. "!", closed
end)

task("collector", function()
  local function tree(depth) return depth == 0 and {} or { tree(depth - 1), tree(depth - 1) } end
  local function size(t) return t[1] and 1 + size(t[1]) + size(t[2]) or 1 end
  local nodes, finalized, weak = 0, 0, setmetatable({}, { __mode = "k" })
  for _, mode in ipairs { "generational", "incremental" } do
    collectgarbage(mode)
    for i = 1, 20 do
      nodes = nodes + size(tree(10))
      weak[setmetatable({}, { __gc = function() finalized = finalized + 1 end })] = i
    end
  end
  for _ = 1, 3 do collectgarbage() end
  return nodes, finalized, next(weak)
end)

task("control", function()
  local squares, sum, caught = coroutine.wrap(function() for i = 1, math.huge do coroutine.yield(i * i) end end), 0, 0
  for i = 1, 10000 do
    sum = sum + squares()
    if i % 2 == 0 then goto continue end
    caught = caught + select(2, pcall(error, { code = i })).code
    ::continue::
  end
  local function deep() return 1 + deep() end
  return sum, caught, (pcall(deep)), select(2, pcall(load("local t = {} return t.a.b", "=chunk")))
end)

task("compiler", function()
  local total, lines = 0, 0
  for i = 1, 600 do
    local source = ("local a, s = %d, [[x]] for j = 1, 9 do if j & 1 == 0 and a > j then a = a - j * %d.5 else s = s .. '\\u{41}' end end return a + #s"):format(i, i % 9)
    total = total + load(string.dump(load(source), i % 2 == 0), "dumped", "b")()
  end
  debug.sethook(function() lines = lines + 1 end, "l")
  for _ = 1, 10 do total = total + 1 end
  debug.sethook()
  local file <close> = io.tmpfile()
  file:write(total, " 0x10\nrest"):seek("set")
  return lines, select(2, load("x = = 1", "=bad")), os.date("!%Y-%m-%d", 1 << 30), file:read("n", "n", "l", "a")
end)

for _ = 1, rounds do
  for _, entry in ipairs(tasks) do print(entry[1], entry[2]()) end
end
