-- What is kept for operators alone. Nothing is decided by it.

local KEPT_MOMENTS = 100
-- libs/shared/store/records.ts has these too.
local ACTIVITY_STEP_MS, ACTIVITY_STEPS = 10000, 30

local function timeline_of(uid)
  return key('conversation', uid, 'timeline')
end

-- Adds a delivery that has settled to its conversation's timeline.
local function note_moment(carrier, moment)
  if call('EXISTS', key('conversation', carrier.conversation)) == 0 then return end

  moment.format, moment.at, moment.agentId = FORMAT, now, carrier.agentId
  call('LPUSH', timeline_of(carrier.conversation), cjson.encode(moment))
  call('LTRIM', timeline_of(carrier.conversation), 0, KEPT_MOMENTS - 1)
end

-- A watch needs attention once it has lost something.
local function note_loss(watch)
  call('ZADD', key('troubled-watches'), now, watch.id)
end

-- A monitor needs it for as long as it fails, or its file is broken.
local function note_health(monitor)
  if not monitor.closed and (monitor.isBroken or monitor.failures > 0 and not monitor.hold) then
    call('ZADD', key('troubled-monitors'), 'NX', now, monitor.id)
  else
    call('ZREM', key('troubled-monitors'), monitor.id)
  end
end

-- Counts lines in steps of time. `lines` ends with the step that `step` numbers.
local function note_activity(watch, observed)
  if observed <= 0 then return end

  local step = math.floor(now / ACTIVITY_STEP_MS)
  local activity = watch.activity or { step = step, lines = { 0 } }
  for _ = 1, math.min(step - activity.step, ACTIVITY_STEPS) do table.insert(activity.lines, 0) end
  while #activity.lines > ACTIVITY_STEPS do table.remove(activity.lines, 1) end

  activity.step, activity.lines[#activity.lines] = step, activity.lines[#activity.lines] + observed
  watch.activity = activity
end
