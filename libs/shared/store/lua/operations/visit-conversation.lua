-- Input: uid.

local conversation = load('conversation', input.uid)
if not conversation or conversation.state == 'ended' then return nil end

renew_lease(conversation)
return { conversation = conversation, now = now }
