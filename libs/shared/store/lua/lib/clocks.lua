-- All deadlines are on Redis's clock, so the machines of a fleet need not agree on the time.

local clock = call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

-- Each sweeping role ticks a clock of its own several times a second. A longer gap means that the role, Redis or the
-- computer was down or asleep, and is left out of the uptime.
local MAX_TICK_GAP_MS = 1000
local SWEEP_LIMIT = 500
local UNREADABLE_RETRY_MS = 60000

local function read_clock(role)
  local at, uptime, resumed_at = unpack(call('HMGET', key('clock', role), 'at', 'uptimeMs', 'resumedAt'))
  local gap = now - (tonumber(at) or 0)
  local running = gap >= 0 and gap <= MAX_TICK_GAP_MS

  return {
    at = tonumber(at),
    uptimeMs = (tonumber(uptime) or 0) + (running and gap or 0),
    resumedAt = running and tonumber(resumed_at) or now,
  }
end

local function tick(role)
  local reading = read_clock(role)
  call('HSET', key('clock', role), 'at', now, 'uptimeMs', reading.uptimeMs, 'resumedAt', reading.resumedAt)
  return reading
end

-- A lease runs on the API's uptime, since no agent host can renew it while the API is down.
-- A terminated conversation has none: were it to end by itself, opening its id again would undo the termination.
local function renew_lease(conversation)
  if conversation.state ~= 'open' then return end
  call('ZADD', key('leases'), read_clock('api').uptimeMs + conversation.leaseMs, conversation.uid)
end

-- A watch or a directive has one timer. What it means follows from the record: see operations/sweep-deliveries.lua.
local function set_timer(carrier, at)
  call('ZADD', key('timers'), at, carrier.id)
end

local function clear_timer(carrier)
  call('ZREM', key('timers'), carrier.id)
end

-- Takes each record that is due off a schedule, and acts on it. One that cannot be read or acted on is left as it is
-- and put off, so that it costs no other its turn. `kind` is that of the records, or a function from an id to it.
local function each_due(schedule, kind, due_by, act)
  for _, id in ipairs(call('ZRANGEBYSCORE', schedule, '-inf', due_by, 'LIMIT', 0, SWEEP_LIMIT)) do
    call('ZREM', schedule, id)
    local record, problem = try_load(type(kind) == 'function' and kind(id) or kind, id)

    if record and not pcall(act, record) then
      problem, changed[record] = true, nil
      table.insert(unreadable, key_of[record])
    end
    if problem then call('ZADD', schedule, due_by + UNREADABLE_RETRY_MS, id) end
  end
end
