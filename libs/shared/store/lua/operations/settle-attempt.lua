-- Input: conversation, attemptId, outcome, and optionally silent.

local carrier = carrier_of_attempt(input)
if not carrier then return false end

local conversation = load('conversation', carrier.conversation)
if input.outcome == 'busy' then back_off(carrier) else land_carrier(carrier, input.outcome, input.silent) end

if conversation and conversation.state == 'open' then
  if input.outcome == 'gone' then end_conversation(conversation, 'gone') end
  if is_delivered(input.outcome) then renew_lease(conversation) end
end
return true
