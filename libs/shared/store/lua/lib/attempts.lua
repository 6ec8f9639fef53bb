-- What becomes of an attempt, for either kind of carrier.

local FIRST_BACKOFF_MS = 250
local MAX_BACKOFF_MS = 30000

-- Gives the flight that a carrier's next job begins, or nil if its queue has none to give.
local function take_off(carrier)
  if is_directive(carrier) then
    drain_directives(carrier.monitorId)
    return { refusals = 0 }
  end

  local job = next_job(carrier.id)
  local batch = job and batch_in(carrier, job)
  if not job or activate_next_job(carrier.id) ~= job then return nil end
  return {
    job = job, batch = batch.batch, lines = batch.lines, terminal = batch.terminal, readAt = batch.readAt, refusals = 0,
  }
end

local function land_carrier(carrier, outcome, silent)
  if is_directive(carrier) then land_directive(carrier, outcome) else land(carrier, outcome, silent) end
end

-- It was provably not taken. It keeps its place, and goes again under a new key.
local function back_off(carrier)
  if carrier.muted then return land(carrier, carrier.muted) end

  local flight = carrier.flight
  tally(is_directive(carrier) and 'directives' or 'wakes', 'busy', 1)
  close_attempt(carrier)
  flight.stage = 'backoff'
  flight.retryAt = now + math.min(FIRST_BACKOFF_MS * 2 ^ math.min(flight.refusals, 20), MAX_BACKOFF_MS)
  flight.refusals = flight.refusals + 1
  set_timer(carrier, flight.retryAt)
  save(carrier)
end

-- Starts the receipt's clock. Input: receiptTimeoutMs.
local function hand_over(carrier, stage)
  local flight = carrier.flight
  flight.stage, flight.sentAt, flight.receiptBy = stage, now, now + input.receiptTimeoutMs

  local attempt = is_directive(carrier) and { id = flight.attemptId, receiptBy = flight.receiptBy, directive = carrier }
    or describe_wake(carrier)
  call('ZREM', inbox_of(carrier.conversation), carrier.id)
  set_timer(carrier, flight.receiptBy)
  save(carrier)
  return attempt
end
