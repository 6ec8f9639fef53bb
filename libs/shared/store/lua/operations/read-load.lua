-- No input.

local function depth(queue)
  return call('LLEN', queue_prefix(queue) .. 'wait')
end

local machines, starts = {}, 0
for index, name in ipairs(call('SMEMBERS', key('machines'))) do
  machines[index] = { name = name, watches = call('SCARD', key('machine', name, 'live')) }
  starts = starts + depth(starts_queue(name))
end

return {
  machines = machines,
  queues = {
    starts = starts, ticks = depth('ticks'), doorbell = call('ZCARD', key('doorbell')), wakes = call('SCARD', key('backlog')),
  },
}
