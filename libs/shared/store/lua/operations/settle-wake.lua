-- Input: conversation, attemptId, outcome, and optionally silent.

local watch = watch_of_attempt(input)
if not watch then return false end

local conversation = load('conversation', watch.conversation)
if input.outcome == 'busy' then back_off(watch) else land(watch, input.outcome, input.silent) end

if conversation and input.outcome == 'gone' then end_conversation(conversation, 'gone') end
if conversation and (input.outcome == 'steered' or input.outcome == 'follow_up') then renew_lease(conversation) end
return true
