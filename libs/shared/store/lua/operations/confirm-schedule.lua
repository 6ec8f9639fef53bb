-- Input: monitorId, and optionally everyMs.

local monitor = load('monitor', input.monitorId)

if tick_interval(monitor) ~= input.everyMs then
  check_schedule(input.monitorId)
elseif input.everyMs then
  expect_ticks(monitor)
else
  call('ZREM', key('schedules'), input.monitorId)
end
