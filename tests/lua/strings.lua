-- Patterns, formatting, packing and UTF-8.
assert(("%5.2f|%-4d|%x|%q"):format(3.14159, 42, 255, "a\n") == ' 3.14|42  |ff|"a\\\n"')
assert(("%g %s %s"):format(1e20, 0.1, -0.0) == "1e+20 0.1 -0.0")
assert(("glue chain"):gsub("(%w+) (%w+)", "%2 %1") == "chain glue")
assert(("f(a(b)c)d"):match("%b()") == "(a(b)c)")
assert(("THE (quick) fox"):find("%f[%a]%l+") == 6)
assert(("ab"):rep(3, "-"):upper():reverse() == "BA-BA-BA")
assert("a" < "b" and "a\0a" < "a\0b" and 10 .. 2.5 == "102.5" and "10" + 5 == 15)

local packed = string.pack(">i3<dz", -2, 1.5, "end")
local integer, float, text = string.unpack(">i3<dz", packed)
assert(#packed == 15 and packed:byte(3) == 254 and integer == -2 and float == 1.5 and text == "end")
assert(utf8.char(72, 228, 8364, 128512) == "Hä€😀" and utf8.len("Hä€😀") == 4)

local said = "1"
for _ = 1, 20 do
  local parts, at = {}, 1
  while at <= #said do
    local run = said:match(said:sub(at, at) .. "+", at)
    parts[#parts + 1] = #run .. run:sub(1, 1)
    at = at + #run
  end
  said = table.concat(parts)
end
assert(#said == 408)

local crc = 0xFFFFFFFF
for _, byte in ipairs { ("123456789"):byte(1, -1) } do
  crc = crc ~ byte
  for _ = 1, 8 do crc = crc >> 1 ~ (0xEDB88320 & -(crc & 1)) end
end
assert(crc ~ 0xFFFFFFFF == 0xCBF43926)
print("passed")
