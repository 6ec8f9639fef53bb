-- Input: looks [{ monitorId, lookId }], leaseMs.

local void = {}
for _, name in ipairs(input.looks) do
  local monitor = try_load('monitor', name.monitorId)
  local look = monitor and monitor.look

  if look and look.id == name.lookId and not look.void then
    look.leaseUntil = now + input.leaseMs
    look_at(monitor, look.leaseUntil)
    save(monitor)
  else
    table.insert(void, name.lookId)
  end
end
return void
