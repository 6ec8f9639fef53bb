-- Input: conversation, ids.

local conversation = load('conversation', input.conversation)
if not conversation then return nil end

local seen, rules = {}, {}
for _, id in ipairs(input.ids) do
  if call('ZSCORE', key('conversation', conversation.uid, 'event-ids'), id) then table.insert(seen, id) end
end
for _, monitor in ipairs(all_monitors(conversation.uid)) do
  if monitor.when and is_active(monitor) then table.insert(rules, { monitorId = monitor.id, when = monitor.when }) end
end

return {
  conversation = conversation, tree = load('tree', conversation.uid), seen = seen, rules = rules, now = now,
  unsynced = mark_of(conversation.uid) and true,
}
