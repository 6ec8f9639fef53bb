-- The watches and monitors that most lately came to need attention. Input: limit.

local function newest(set, kind, describe)
  local found = {}
  for _, id in ipairs(call('ZREVRANGE', key(set), 0, input.limit - 1)) do
    local record = try_load(kind, id)
    found[#found + 1] = record and describe(record)
  end
  return found
end

return {
  watches = newest('troubled-watches', 'watch', function(watch) return watch end),
  monitors = newest('troubled-monitors', 'monitor', function(monitor)
    local conversation = try_load('conversation', monitor.conversation)
    local spec = call('HGET', monitors_of(monitor.conversation), monitor.id)
    return conversation and spec and { monitor = monitor, conversationId = conversation.id, sealedSpec = spec } or nil
  end),
  total = call('ZCARD', key('troubled-watches')) + call('ZCARD', key('troubled-monitors')),
  openConversations = call('ZCARD', key('leases')),
}
