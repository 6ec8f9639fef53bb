-- Input: conversation, attemptId.

local watch = watch_of_attempt(input)
if not watch then return end

local conversation = load('conversation', watch.conversation)
if conversation then renew_lease(conversation) end

watch.flight.stage = 'taken'
set_timer(watch, watch.flight.receiptBy)
save(watch)
