-- No input.

local names = call('SMEMBERS', key('machines'))
table.sort(names)

local machines = {}
for _, name in ipairs(names) do
  local machine = load('machine', name)
  machines[#machines + 1] = machine and {
    machine = machine,
    activeWatches = call('SCARD', key('machine', name, 'live')),
    unsettledWatches = call('SCARD', key('machine', name, 'unsettled')),
  }
end

return { now = now, wakeWorkerSeenAt = read_clock('wake').at, machines = machines }
