-- Newest first. Input: conversation.

local moments = {}
for _, json in ipairs(call('LRANGE', timeline_of(input.conversation), 0, -1)) do
  moments[#moments + 1] = decode('moment', timeline_of(input.conversation), json)
end
return moments
