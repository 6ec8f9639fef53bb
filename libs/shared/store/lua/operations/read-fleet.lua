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

return {
  now = now, machines = machines, wakeWorkerSeenAt = read_clock('wake').at,
  treeMonitorWorkerSeenAt = read_clock('tree-monitor').at, scheduledMonitors = call('ZCARD', key('schedules')),
}
