-- How watches, a machine's run and conversations end.

-- The first ending that is recorded stands.
local function record_ending(watch, state, problem)
  if watch.endedAt then return false end

  watch.state, watch.error, watch.endedAt = state, problem, now
  note_watch_ended(watch)
  save(watch)
  return true
end

-- Its processes are gone: frees its slot, and queues its terminal wake behind any other.
local function release(watch, lines, sealed)
  announce(watch)
  watch.released = true
  update_sets('SREM', watch, 'live')
  enqueue(watch, lines, sealed, true)
  signal_api(watch.id)
end

local function cancel(watch, message)
  local stopped = record_ending(watch, 'cancelled', { code = 'monitor_cancelled', message = message })
  if stopped then signal_watcher(watch, { type = 'stop', id = watch.id }) end
  return stopped
end

-- Its watcher is gone, so the ending is told from the record.
local function interrupt(watch)
  if not watch.claimed then return refuse(watch, not_taken(watch.machine)) end

  record_ending(watch, 'interrupted', {
    code = 'monitor_interrupted',
    message = 'Its watcher stopped or was lost. The command was not run again.',
  })
  warn(watch, 'A watch has lost its watcher')
  write_off_watcher(watch)
  watch.batches = watch.batches + 1
  release(watch, 0)
end

-- From here on the run holds neither the name nor any watch, so all of its writes are refused.
local function fence(machine)
  for _, watch in ipairs(watches_in(key('machine', machine.name, 'live'))) do interrupt(watch) end
  obliterate(starts_queue(machine.name))
  machine.run = nil
  save(machine)
end

-- The watch, if this run of its watcher may still write to it. Input: run.
local function held_watch(watch)
  return watch and watch.run == input.run and not watch.released and watch or nil
end

-- Stops all that an open conversation has going, and drops and counts what was undelivered.
local function close_conversation(conversation, cause)
  local uid = conversation.uid

  for _, watch in ipairs(watches_in(key('conversation', uid, 'unsettled'))) do
    if watch.claimed then
      announce(watch)
      cancel(watch, cause)
      mute(watch, 'dropped')
    else
      refuse(watch, not_open(conversation))
    end
  end

  drop_directives(uid)
  close_monitors(uid)
  leave_machine(conversation)
  call('ZREM', key('leases'), uid)
  call('ZREM', key('unsynced'), uid)
  save(conversation)
  signal_api(uid)
  signal_monitors(uid)
end

local function terminate_conversation(conversation, sealed_result)
  conversation.state, conversation.sealedResult = 'terminated', sealed_result
  close_conversation(conversation, 'A tree monitor terminated its conversation.')
end

local function end_conversation(conversation, reason)
  conversation.state, conversation.endedAt, conversation.endReason = 'ended', now, reason
  close_conversation(conversation, 'Its conversation ended.')

  -- No receipt can come for a wake that is out, since the token has ended too.
  for _, watch in ipairs(watches_in(key('conversation', conversation.uid, 'unsettled'))) do
    if watch.flight then land(watch, 'unknown') end
  end
  call('ZADD', key('ended-conversations'), now, conversation.uid)
end
