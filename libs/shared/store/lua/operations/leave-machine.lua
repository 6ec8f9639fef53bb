-- Input: name, run.

local machine = load('machine', input.name)
if machine and machine.run == input.run then fence(machine) end
