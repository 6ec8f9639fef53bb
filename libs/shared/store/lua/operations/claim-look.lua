-- Gives a monitor's next look to one worker, under a lease. Any number may ask, at any time.
-- Input: monitorId, lookId, leaseMs, and from a scheduler, tickEveryMs.

-- A tick that follows a late one comes early, and must not be skipped for that.
local JITTER_SHARE, MAX_JITTER_MS = 0.1, 50

local monitor = load('monitor', input.monitorId)

-- A scheduler can outlive its removal, or be set late by a slow worker.
if input.tickEveryMs then
  if input.tickEveryMs == tick_interval(monitor) then expect_ticks(monitor) else check_schedule(input.monitorId) end
end

local conversation = monitor and load('conversation', monitor.conversation)
if not conversation or not (is_active(monitor) or monitor.closed == 'closing') then
  call('ZREM', key('looks'), input.monitorId)
  return nil
end
if mark_of(conversation.uid) then return { unsynced = conversation.uid } end
if monitor.look and now < monitor.look.leaseUntil then return look_at(monitor, monitor.look.leaseUntil) end

local task = monitor.closed and 'last-look' or needs_qualifying(monitor) and 'qualify' or 'look'
local due_at = task ~= 'last-look' and monitor.notBefore or 0

local keeps_interval = task == 'look' and not monitor.owesLook and not (monitor.actsAtOnce and #monitor.findings > 0)
if keeps_interval and monitor.lookedAt then
  due_at = monitor.lookedAt + monitor.intervalMs
  if input.tickEveryMs then due_at = due_at - math.min(monitor.intervalMs * JITTER_SHARE, MAX_JITTER_MS) end
end
if now < due_at then return look_at(monitor, due_at) end

-- Events bring their own findings, so there is nothing here for a worker to see.
if input.tickEveryMs and keeps_interval and monitor.restsOnEvents and #monitor.findings == 0 then
  monitor.lookedAt = now
  add(monitor.counters, 'looks', 1)
  tally('looks', 'looked', 1)
  return save(monitor)
end

monitor.restsOnEvents = nil
local claimed = read_scene(conversation)
monitor.look = {
  id = input.lookId, task = task, print = monitor.print, qualifier = monitor.qualifier, leaseUntil = now + input.leaseMs,
}
-- Until it succeeds: one that fails, is abandoned or dies with its worker is done again without waiting an interval.
if task ~= 'qualify' then monitor.lookedAt, monitor.owesLook = now, true end
save(monitor)
look_at(monitor, monitor.look.leaseUntil)

claimed.task, claimed.monitor = task, monitor
claimed.sealedSpec = call('HGET', monitors_of(conversation.uid), monitor.id)
return claimed
