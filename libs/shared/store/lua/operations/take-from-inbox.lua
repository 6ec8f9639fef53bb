-- Hands the oldest delivery that fits to one poller.
-- Input: conversation, receiptTimeoutMs, and optionally kinds and agentId.

local PAGE = 16

local conversation = load('conversation', input.conversation)
if not conversation or conversation.state == 'ended' then return { ended = true } end
renew_lease(conversation)

local wants_wakes = not input.kinds
for _, kind in ipairs(input.kinds or {}) do wants_wakes = wants_wakes or kind == 'wake' end
if not wants_wakes then return {} end

local inbox = inbox_of(conversation.uid)
for first = 0, call('ZCARD', inbox) - 1, PAGE do
  for _, id in ipairs(call('ZRANGE', inbox, first, first + PAGE - 1)) do
    local watch = try_load('watch', id)
    if watch and (not input.agentId or input.agentId == watch.agentId) then
      return { attempt = hand_over(watch, 'taken') }
    end
  end
end
return {}
