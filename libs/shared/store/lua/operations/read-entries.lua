-- Input: conversation, agents, each.

local lists = {}
for index, agent in ipairs(input.agents) do
  lists[index] = call('LRANGE', entries_of(input.conversation, agent), -input.each, -1)
end
return lists
