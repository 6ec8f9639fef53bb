-- Input: name, run, ledger, leaseMs, maxActive, takeOver.

local machine = load('machine', input.name)
if machine and machine.run == input.run then return true end

if machine and machine.run then
  local restarted = input.takeOver and machine.ledger == input.ledger
  if not restarted and now <= machine.seenAt + machine.leaseMs then return false end
end

machine = machine or create('machine', input.name, { name = input.name })
fence(machine)

-- Whoever had a wake may have gone down with the watcher, and the ending behind it must not wait for that receipt.
for _, watch in ipairs(watches_in(key('machine', input.name, 'unsettled'))) do
  local flight = watch.flight
  if flight and flight.stage == 'sending' and not flight.terminal and now < flight.sendBy then
    -- It may not have left yet, and the ending must not overtake it.
    flight.receiptBy = flight.sendBy
    set_timer(watch, flight.sendBy)
    save(watch)
  elseif flight and is_handed_over(flight) and not flight.terminal then
    land(watch, 'unknown')
  end
end

machine.run, machine.ledger, machine.seenAt = input.run, input.ledger, now
machine.leaseMs, machine.maxActive = input.leaseMs, input.maxActive
call('SADD', key('machines'), input.name)
return true
