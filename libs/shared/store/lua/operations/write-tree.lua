-- Stores what a request's events changed, and hands each monitor what its rules found, in one step.
-- Input: conversation, version, sealed, ids, entries, keptEntries, forgotten, ended, findings, maxFindings.

local KEPT_EVENT_IDS = 10000

local uid = input.conversation
local conversation, tree = load('conversation', uid), load('tree', uid)
if not conversation or conversation.state ~= 'open' or (tree and tree.version or 0) ~= input.version then return false end

tree = tree or create('tree', uid, {})
tree.version, tree.sealed, tree.ended = input.version + 1, input.sealed, input.ended
save(tree)

local event_ids, agents = key('conversation', uid, 'event-ids'), key('conversation', uid, 'agents')
for _, id in ipairs(input.ids) do call('ZADD', event_ids, tree.version, id) end
if #input.ids > 0 then call('ZREMRANGEBYRANK', event_ids, 0, -KEPT_EVENT_IDS - 1) end

for _, entries in ipairs(input.entries) do
  call('SADD', agents, entries.agent)
  call('RPUSH', entries_of(uid, entries.agent), unpack(entries.sealed))
  call('LTRIM', entries_of(uid, entries.agent), -input.keptEntries, -1)
end
for _, agent in ipairs(input.forgotten) do
  call('SREM', agents, agent)
  call('DEL', entries_of(uid, agent))
end

for _, directive in ipairs(records_in(directives_of(uid), 'directive')) do readdress(directive, tree) end

for _, found in ipairs(input.findings) do
  local monitor = try_load('monitor', found.monitorId)
  if monitor and is_active(monitor) then
    for index = 1, math.min(#found.sealed, input.maxFindings - #monitor.findings) do
      table.insert(monitor.findings, found.sealed[index])
    end
    save(monitor)
    nudge(monitor)
  end
end
return true
