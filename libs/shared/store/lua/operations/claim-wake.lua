-- Makes the next job of a watch's queue active, and claims an attempt at it, before anything is sent.
-- Any number of workers may call this at any time: all but one find nothing to do.
-- Input: watchId, attemptId, receiptTimeoutMs, leaseMs.

local watch = load('watch', input.watchId)
if not watch or watch.jobs == 0 then return nil end

local flight = watch.flight
if flight and not (flight.stage == 'backoff' and now >= flight.retryAt) then return nil end

local conversation = load('conversation', watch.conversation)
if not conversation then return mute(watch, 'dropped') end

if not flight then
  local job = next_job(watch.id)
  local batch = job and batch_in(watch, job)
  if not job or activate_next_job(watch.id) ~= job then return nil end

  flight = { job = job, batch = batch.batch, lines = batch.lines, terminal = batch.terminal, refusals = 0 }
  watch.flight = flight
end

flight.attemptId, watch.seq = input.attemptId, watch.seq + 1
call('HSET', attempts_of(conversation.uid), input.attemptId, watch.id)
save(watch)

if conversation.webhook then
  local attempt = hand_over(watch, 'sending')
  extend_send(watch, now + input.leaseMs)
  return { attempt = attempt, webhook = conversation.webhook }
end

flight.stage = 'inbox'
clear_timer(watch)
call('ZADD', inbox_of(conversation.uid), next_in_order(), watch.id)
signal_api(conversation.uid)
