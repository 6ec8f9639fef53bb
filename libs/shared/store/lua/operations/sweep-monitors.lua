-- Names the conversations to sync, the schedulers to set and the looks that are due. Each comes up again unless its
-- work is done, so a worker may die with it. No input.

local SYNCS_PER_SWEEP = 50

tick('tree-monitor')

local function put_off_due(schedule)
  local ids = call('ZRANGEBYSCORE', key(schedule), '-inf', now, 'LIMIT', 0, SWEEP_LIMIT)
  local readable = {}
  for _, id in ipairs(ids) do
    local _, problem = try_load('monitor', id)
    call('ZADD', key(schedule), now + (problem and UNREADABLE_RETRY_MS or LOST_NUDGE_MS), id)
    if not problem then table.insert(readable, id) end
  end
  return readable
end

local schedules = {}
for index, id in ipairs(put_off_due('schedules')) do
  schedules[index] = { monitorId = id, everyMs = tick_interval(load('monitor', id)) }
end

-- Taken in a ring, so that those which cannot be synced hold up no other.
local place = tonumber(call('GET', key('sync-cursor'))) or 0
local marked = call('ZRANGEBYSCORE', key('unsynced'), '(' .. place, '+inf', 'WITHSCORES', 'LIMIT', 0, SYNCS_PER_SWEEP)
if #marked > 0 then call('SET', key('sync-cursor'), marked[#marked], 'PX', LOST_TICKS_MS) end

local unsynced = {}
for index = 1, #marked, 2 do table.insert(unsynced, marked[index]) end

return { unsynced = unsynced, schedules = schedules, due = put_off_due('looks'), unreadable = unreadable }
