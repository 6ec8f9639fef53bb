-- A carrier is whatever has a flight: a watch, for its one batch that is being delivered, or a directive.
-- The stage of a flight is
--   inbox    claimed, and waiting for a poller
--   sending  a wake worker is posting it, and renews a lease on that
--   taken    handed over, and waiting for the receipt
--   backoff  refused as busy, and waiting for its next attempt

local LOST_RING_MS = 2000

local function kind_of_carrier(id)
  return id:sub(1, 4) == 'dir_' and 'directive' or 'watch'
end

local function is_directive(carrier)
  return kind_of_carrier(carrier.id) == 'directive'
end

local function attempts_of(uid)
  return key('conversation', uid, 'attempts')
end

local function inbox_of(uid)
  return key('conversation', uid, 'inbox')
end

local function is_handed_over(flight)
  return flight.stage == 'sending' or flight.stage == 'taken'
end

-- The carrier whose flight is the named attempt, if that has been handed over and not settled.
local function carrier_of_attempt(name)
  local id = call('HGET', attempts_of(name.conversation), name.attemptId)
  local carrier = id and load(kind_of_carrier(id), id)
  return carrier and carrier.flight and is_handed_over(carrier.flight) and carrier or nil
end

-- Its key can never be taken or settled after this.
local function close_attempt(carrier)
  if carrier.flight.attemptId then call('HDEL', attempts_of(carrier.conversation), carrier.flight.attemptId) end
  call('ZREM', inbox_of(carrier.conversation), carrier.id)
  carrier.flight.attemptId, carrier.flight.takeId = nil, nil
end

local function ring(carrier)
  call('ZADD', key('doorbell'), 'NX', now, carrier.id)
  set_timer(carrier, now + LOST_RING_MS)
end

local function extend_send(carrier, until_at)
  set_timer(carrier, math.min(until_at, carrier.flight.receiptBy))
end
