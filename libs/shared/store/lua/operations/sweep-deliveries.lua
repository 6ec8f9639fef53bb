-- Acts on every deadline that has passed: of machines, starts, receipts, retries and retention.
-- Input: retentionMs, leaseMs.

-- Nobody could renew a lease during an outage, so each gets its full length again from the end of it.
local resumed_at = tick('wake').resumedAt

local lost_machines = {}
for _, name in ipairs(call('SMEMBERS', key('machines'))) do
  local machine, problem = read('machine', name)
  if not machine then
    if not problem then call('SREM', key('machines'), name) end
  elseif machine.run and now > math.max(machine.seenAt, resumed_at) + machine.leaseMs then
    fence(machine)
    table.insert(lost_machines, name)
  elseif not machine.run and now > machine.seenAt + machine.leaseMs + input.retentionMs then
    obliterate(starts_queue(name))
    call('SREM', key('machines'), name)
    delete(machine)
  end
end

local ready = {}
each_due(key('timers'), kind_of_carrier, now, function(carrier)
  local flight = carrier.flight

  if not is_directive(carrier) and not carrier.announced then
    expire_start(carrier)
  elseif not flight or flight.stage == 'backoff' then
    -- A retry is due, or a ring was lost with the worker that took it.
    if carrier.jobs ~= 0 then
      table.insert(ready, carrier.id)
      set_timer(carrier, now + LOST_RING_MS)
    end
  elseif flight.stage == 'sending' and now < math.min(resumed_at + input.leaseMs, flight.receiptBy) then
    extend_send(carrier, resumed_at + input.leaseMs)
  else
    warn(carrier, 'A delivery got no receipt in time, or lost its sender; it is dropped')
    land_carrier(carrier, 'unknown')
  end
end)

each_due(key('retired-watches'), 'watch', now - input.retentionMs, forget)

return { ready = ready, lostMachines = lost_machines, unreadable = unreadable }
