-- Checks the limits, takes a slot and queues the start, in one step, so that the limits hold under concurrent starts.
-- Input: id, conversation, description, agentId, chainDepth, policy, sealed, startBy, maxPerConversation,
-- and optionally idempotency { key, request } and refusal.

local function refusal(code, message)
  return { refusal = { code = code, message = message } }
end

local conversation = load('conversation', input.conversation)
if not conversation or conversation.state ~= 'open' then return { refusal = not_open(conversation) } end

local earlier_starts = key('conversation', conversation.uid, 'idempotency')
local earlier_id = input.idempotency and call('HGET', earlier_starts, input.idempotency.key)
local earlier = earlier_id and load('watch', earlier_id)
if earlier then
  if earlier.idempotency.request == input.idempotency.request then
    return { watchId = earlier.id, startBy = earlier.startBy }
  end
  return refusal('idempotency_conflict',
    'This Idempotency-Key was used for a start with other arguments. Give each start a key of its own.')
end

if input.refusal then return { refusal = input.refusal } end

local machine
if conversation.machine then
  machine = load('machine', conversation.machine)
  if not machine or not machine.run then
    return refusal('machine_unavailable',
      'No watcher is running on machine "' .. conversation.machine .. '". Start it, or name another "machine".')
  end
else
  local machines = live_machines()
  if #machines == 0 then return refusal('machine_unavailable', 'No watcher is running. Start one, then try again.') end
  if #machines > 1 then
    return refusal('machine_unavailable', 'Several machines are live. Set the conversation\'s "machine" to one of them.')
  end
  machine = machines[1]
end

local in_conversation = call('SCARD', key('conversation', conversation.uid, 'live'))
if in_conversation >= input.maxPerConversation then
  return refusal('monitor_conversation_capacity',
    'This conversation has ' .. in_conversation .. ' of ' .. input.maxPerConversation .. ' watches. Stop one first.')
end

local on_machine = call('SCARD', key('machine', machine.name, 'live'))
if on_machine >= machine.maxActive then
  return refusal('monitor_capacity', 'Machine "' .. machine.name .. '" has ' .. on_machine .. ' of '
    .. machine.maxActive .. ' watches. Stop one or wait for one to end, or raise monitors.maxActive.')
end

if not conversation.machine then join_machine(conversation, machine.name) end

local watch = create('watch', input.id, {
  id = input.id, conversation = conversation.uid, conversationId = conversation.id, machine = machine.name,
  run = machine.run, description = input.description, agentId = input.agentId, chainDepth = input.chainDepth,
  policy = input.policy, idempotency = input.idempotency, state = 'starting', startBy = input.startBy, startedAt = now,
  revision = 0, batches = 0, jobs = 0, seq = 0, reportedDrops = 0,
  watcher = { observed = 0, suppressed = 0, filtered = 0, dropped = 0, held = 0, pushed = 0, batchesSuppressed = 0 },
  delivery = { queued = 0, delivered = 0, dropped = 0, followUps = 0, steered = 0, silent = 0, unknown = 0 },
})
if input.idempotency then call('HSET', earlier_starts, input.idempotency.key, watch.id) end
update_sets('SADD', watch, 'live')
update_sets('SADD', watch, 'unsettled')
set_timer(watch, watch.startBy)
add_job(starts_queue(machine.name), 'start', { watchId = watch.id, sealed = input.sealed })

return { watchId = watch.id, startBy = watch.startBy }
