-- A start ends in one of two ways. It is announced: its receipt may go out, and it shows in lists. Or it is refused,
-- and leaves no record.

local REFUSAL_KEPT_MS = 15000

local function live_machines()
  local machines = {}
  for _, name in ipairs(call('SMEMBERS', key('machines'))) do
    local machine = try_load('machine', name)
    if machine and machine.run then table.insert(machines, machine) end
  end
  return machines
end

local function announce(watch)
  if watch.announced then return end

  local order = next_in_order()
  call('ZADD', key('watches'), order, watch.id)
  call('ZADD', key('conversation', watch.conversation, 'watches'), order, watch.id)
  clear_timer(watch)
  watch.claimed, watch.announced = true, true
  save(watch)
  signal_api(watch.id)
end

-- Adds a watch to, or removes it from, a set that its conversation and its machine each keep:
-- 'live' for those that hold a slot, 'unsettled' for those with anything left to deliver.
local function update_sets(command, watch, set)
  call(command, key('conversation', watch.conversation, set), watch.id)
  call(command, key('machine', watch.machine, set), watch.id)
end

local function forget(watch)
  if watch.idempotency then
    call('HDEL', key('conversation', watch.conversation, 'idempotency'), watch.idempotency.key)
  end
  call('ZREM', key('watches'), watch.id)
  call('ZREM', key('troubled-watches'), watch.id)
  call('ZREM', key('conversation', watch.conversation, 'watches'), watch.id)
  delete(watch)
end

-- With its record gone, no watcher can claim it.
local function refuse(watch, refusal)
  update_sets('SREM', watch, 'live')
  update_sets('SREM', watch, 'unsettled')
  clear_timer(watch)
  forget(watch)

  call('SET', key('refusal', watch.id), cjson.encode(refusal), 'PX', REFUSAL_KEPT_MS)
  signal_api(watch.id)
  return refusal
end

local function not_taken(machine)
  return {
    code = 'machine_unavailable',
    message = 'The watcher of machine "' .. machine .. '" did not take the start, and will not run it later. '
      .. 'Check that it is running, then try again.',
  }
end

local function not_open(conversation)
  if conversation and conversation.state == 'terminated' then
    return { code = 'conversation_terminated', message = 'A tree monitor has terminated the conversation. Stop working.' }
  end
  return { code = 'conversation_ended', message = 'The conversation has ended. Open it again, and use its new token.' }
end

-- The deadline has passed. This and the watcher's claim compete for the same record, and only one can win.
local function expire_start(watch)
  if watch.claimed then announce(watch) else return refuse(watch, not_taken(watch.machine)) end
end
