-- Input: conversation, attemptId.

local carrier = carrier_of_attempt(input)
if not carrier then return end

local conversation = load('conversation', carrier.conversation)
if conversation then renew_lease(conversation) end

carrier.flight.stage = 'taken'
set_timer(carrier, carrier.flight.receiptBy)
save(carrier)
