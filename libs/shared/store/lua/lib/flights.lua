-- A watch's flight is the one batch of it that is being delivered: the active job of its queue. Its stage is
--   inbox    claimed, and waiting for a poller
--   sending  a wake worker is posting it, and renews a lease on that
--   taken    handed over, and waiting for the receipt
--   backoff  refused as busy, and waiting for its next attempt

local LOST_RING_MS = 2000
local FIRST_BACKOFF_MS = 250
local MAX_BACKOFF_MS = 30000

local function attempts_of(uid)
  return key('conversation', uid, 'attempts')
end

local function inbox_of(uid)
  return key('conversation', uid, 'inbox')
end

local function is_handed_over(flight)
  return flight.stage == 'sending' or flight.stage == 'taken'
end

-- The watch whose flight is the named attempt, if that has been handed over and not settled.
local function watch_of_attempt(name)
  local id = call('HGET', attempts_of(name.conversation), name.attemptId)
  local watch = id and load('watch', id)
  return watch and watch.flight and is_handed_over(watch.flight) and watch or nil
end

-- Its key can never be taken or settled after this.
local function close_attempt(watch)
  if watch.flight.attemptId then call('HDEL', attempts_of(watch.conversation), watch.flight.attemptId) end
  call('ZREM', inbox_of(watch.conversation), watch.id)
  watch.flight.attemptId = nil
end

-- Nothing more will be delivered. Only the record stays, until retention ends.
local function retire(watch)
  obliterate(watch.id)
  clear_timer(watch)
  update_sets('SREM', watch, 'unsettled')
  call('ZADD', key('retired-watches'), now, watch.id)
end

-- Decides what comes next for a watch, after any change to its queue.
local function advance(watch)
  save(watch)
  if watch.flight then return end

  if watch.muted then
    move_lines(watch.delivery, 'queued', 'dropped', watch.delivery.queued)
    watch.jobs = 0
    if watch.released then watch.terminalOutcome = watch.terminalOutcome or watch.muted end
  end

  if watch.jobs > 0 then
    add_job('doorbell', 'ring', { watchId = watch.id })
    set_timer(watch, now + LOST_RING_MS)
  elseif watch.released then
    retire(watch)
  else
    clear_timer(watch)
  end
end

local function enqueue(watch, lines, sealed, terminal)
  watch.jobs = watch.jobs + 1
  if not watch.muted then
    local accounts = watch.watcher
    limit_to_one_active_job(watch.id)
    add_job(watch.id, terminal and 'ending' or 'batch', {
      batch = watch.batches, lines = lines, sealed = sealed, terminal = terminal,
      dropped = accounts.dropped, suppressed = accounts.suppressed, batchesSuppressed = accounts.batchesSuppressed,
    })
  end
  advance(watch)
end

local function batch_in(watch, job)
  local name = queue_prefix(watch.id) .. job
  local batch, problem = decode('batch', name, call('HGET', name, 'data'))
  if problem then error(problem, 0) end
  return batch
end

local function settlement_signal(watch, batch, delivered, sent_at)
  return { type = 'settled', id = watch.id, batch = batch, delivered = delivered, sentAgoMs = now - (sent_at or now) }
end

-- Ends the flight for good. Beside the outcomes of a receipt it takes 'dropped' and 'skipped': never handed over.
local function land(watch, outcome, silent)
  local flight = watch.flight
  close_attempt(watch)
  complete_job(watch.id, flight.job)
  watch.flight, watch.jobs = nil, watch.jobs - 1

  local delivered = count_outcome(watch, outcome, flight.lines, silent)
  if delivered then watch.reportedDrops, watch.lastDelivered = flight.droppedLines, flight.batch end
  if flight.terminal then watch.terminalOutcome = outcome end
  if not watch.released then signal_watcher(watch, settlement_signal(watch, flight.batch, delivered, flight.sentAt)) end
  advance(watch)
end

-- The batch was provably not taken. It keeps its place, and goes again under a new key.
local function back_off(watch)
  if watch.muted then return land(watch, watch.muted) end

  local flight = watch.flight
  close_attempt(watch)
  flight.stage = 'backoff'
  flight.retryAt = now + math.min(FIRST_BACKOFF_MS * 2 ^ math.min(flight.refusals, 20), MAX_BACKOFF_MS)
  flight.refusals = flight.refusals + 1
  set_timer(watch, flight.retryAt)
  save(watch)
end

-- Delivers nothing more for this watch. `outcome` is what its ending is then recorded as.
local function mute(watch, outcome)
  watch.muted = watch.muted or outcome
  if watch.flight and not is_handed_over(watch.flight) then land(watch, watch.muted) else advance(watch) end
end

local function describe_attempt(watch)
  local flight = watch.flight
  local job = batch_in(watch, flight.job)
  flight.droppedLines = job.dropped + watch.delivery.dropped
  save(watch)

  return {
    id = flight.attemptId, watch = watch, seq = watch.seq, batch = flight.batch, terminal = flight.terminal,
    receiptBy = flight.receiptBy,
    sealed = not flight.textLost and job.sealed or nil,
    droppedLines = flight.droppedLines, droppedSinceLastWake = flight.droppedLines - watch.reportedDrops,
    linesSuppressed = job.suppressed, batchesSuppressed = job.batchesSuppressed,
  }
end

-- Starts the receipt's clock. Input: receiptTimeoutMs.
local function hand_over(watch, stage)
  local flight = watch.flight
  flight.stage, flight.sentAt, flight.receiptBy = stage, now, now + input.receiptTimeoutMs

  local attempt = describe_attempt(watch)
  call('ZREM', inbox_of(watch.conversation), watch.id)
  set_timer(watch, flight.receiptBy)
  return attempt
end

local function extend_send(watch, until_at)
  set_timer(watch, math.min(until_at, watch.flight.receiptBy))
end
