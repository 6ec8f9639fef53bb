-- A watch's flight is the one batch of it that is being delivered: the active job of its queue.

local LAST_BATCHES_KEPT_MS = 30000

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
    settle_lines(watch, watch.muted, watch.delivery.queued)
    watch.jobs = 0
    if watch.released then watch.terminalOutcome = watch.terminalOutcome or watch.muted end
  end

  call(watch.jobs > 0 and 'SADD' or 'SREM', key('backlog'), watch.id)
  if watch.jobs > 0 then
    ring(watch)
  elseif watch.released then
    retire(watch)
  else
    clear_timer(watch)
  end
end

local function keep_last_batch(watch, batch, sealed)
  if not sealed then return end

  call('RPUSH', key('last-batches', watch.id), cjson.encode({ batch = batch, sealed = sealed }))
  call('PEXPIRE', key('last-batches', watch.id), LAST_BATCHES_KEPT_MS)
end

local function enqueue(watch, lines, sealed, terminal)
  watch.jobs = watch.jobs + 1
  if watch.keepsLastBatches then
    keep_last_batch(watch, watch.batches, sealed)
  elseif not watch.muted then
    local accounts = watch.watcher
    limit_to_one_active_job(watch.id)
    local job = add_job(watch.id, terminal and 'ending' or 'batch', {
      batch = watch.batches, lines = lines, terminal = terminal,
      dropped = accounts.dropped, suppressed = accounts.suppressed, batchesSuppressed = accounts.batchesSuppressed,
      filtered = accounts.filtered, readAt = input.ageMs and now - input.ageMs,
    })
    -- Beside the job's data, which is parsed several times on its way. It goes when the job does.
    if sealed then call('HSET', queue_prefix(watch.id) .. job, 'sealed', sealed) end
  end
  advance(watch)
end

local function text_of(watch, job)
  return call('HGET', queue_prefix(watch.id) .. job, 'sealed') or nil
end

local function read_batch(watch, job)
  local name = queue_prefix(watch.id) .. job
  return decode('batch', name, call('HGET', name, 'data'))
end

local function batch_in(watch, job)
  local batch, problem = read_batch(watch, job)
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
  note_moment(watch, {
    kind = 'wake', outcome = outcome, monitorId = watch.id, description = watch.description, lines = flight.lines,
    ending = flight.terminal and watch.state or nil, silent = silent,
  })
  if delivered then watch.reportedDrops, watch.lastDelivered = flight.droppedLines, flight.batch end
  if delivered and flight.readAt then tally('latency', '', flight.sentAt - flight.readAt) end
  if flight.terminal then watch.terminalOutcome = outcome end
  if not watch.released then signal_watcher(watch, settlement_signal(watch, flight.batch, delivered, flight.sentAt)) end
  advance(watch)
end

-- Delivers nothing more for this watch. `outcome` is what its ending is then recorded as.
local function mute(watch, outcome)
  watch.muted = watch.muted or outcome
  if watch.flight and not is_handed_over(watch.flight) then land(watch, watch.muted) else advance(watch) end
end

-- Before a mute: sets aside what no agent host has been handed, and what is pushed later, for the stop's own answer.
local function keep_last_batches(watch)
  local jobs = waiting_jobs(watch.id)
  if watch.flight and not is_handed_over(watch.flight) then table.insert(jobs, 1, watch.flight.job) end

  for _, job in ipairs(jobs) do
    local batch = read_batch(watch, job)
    if batch then keep_last_batch(watch, batch.batch, text_of(watch, job)) end
  end
  watch.keepsLastBatches = true
end

local function describe_wake(watch)
  local flight = watch.flight
  local job = batch_in(watch, flight.job)
  flight.droppedLines = job.dropped + watch.delivery.dropped
  save(watch)

  return {
    id = flight.attemptId, watch = watch, seq = watch.seq, batch = flight.batch, terminal = flight.terminal,
    receiptBy = flight.receiptBy,
    sealed = not flight.textLost and text_of(watch, flight.job) or nil, textLost = flight.textLost,
    droppedLines = flight.droppedLines, droppedSinceLastWake = flight.droppedLines - watch.reportedDrops,
    linesSuppressed = job.suppressed, batchesSuppressed = job.batchesSuppressed, linesFiltered = job.filtered,
  }
end
