-- Input: id.

local conversation = conversation_named(input.id)
if conversation and conversation.state ~= 'ended' then end_conversation(conversation, 'deleted') end
return conversation
