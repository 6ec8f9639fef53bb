-- Input: name, run.

local machine = load('machine', input.name)
if not machine or machine.run ~= input.run then return false end

machine.seenAt = now
save(machine)
return true
