-- Opens a conversation, or changes the fields that are named.
-- Input: id, fresh { uid, leaseMs }, settings, and optionally leaseMs, machine, webhook.

local conversation = conversation_named(input.id)

if not conversation or conversation.state == 'ended' then
  if conversation then call('ZREM', key('conversations'), conversation.uid) end

  local uid, machines = input.fresh.uid, live_machines()
  conversation = create('conversation', uid, {
    uid = uid, id = input.id, state = 'open', openedAt = now, leaseMs = input.fresh.leaseMs, settings = {},
    revision = 0, machine = #machines == 1 and machines[1].name or nil,
  })
  call('HSET', key('conversation-uids'), input.id, uid)
  call('ZADD', key('conversations'), next_in_order(), uid)
end

local moves = input.machine and input.machine ~= conversation.machine
if moves and #watches_in(key('conversation', conversation.uid, 'live')) > 0 then
  return { machineFixed = conversation.machine }
end

conversation.revision = conversation.revision + 1
conversation.leaseMs = input.leaseMs or conversation.leaseMs
if input.webhook ~= nil then conversation.webhook = input.webhook or nil end
for name, value in pairs(input.settings) do conversation.settings[name] = value end

-- Nobody will poll for what waits in the inbox now.
if input.webhook then
  for _, id in ipairs(call('ZRANGE', inbox_of(conversation.uid), 0, -1)) do
    local carrier = try_load(kind_of_carrier(id), id)
    if carrier then back_off(carrier) end
  end
end

if conversation.state == 'open' then
  local machine = input.machine or conversation.machine
  if machine then join_machine(conversation, machine) end
  mark_unsynced(conversation.uid)
end

renew_lease(conversation)
save(conversation)
return { conversation = conversation }
