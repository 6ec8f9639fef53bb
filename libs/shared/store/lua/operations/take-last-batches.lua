-- Input: id.

local name = key('last-batches', input.id)
local batches = call('LRANGE', name, 0, -1)
call('DEL', name)

for index, json in ipairs(batches) do batches[index] = cjson.decode(json) end
return batches
