-- Hands the first delivery that fits to one poller.
-- Input: conversation, takeId, receiptTimeoutMs, and optionally kinds and agentId.

local PAGE = 16

local conversation = load('conversation', input.conversation)
if not conversation or conversation.state == 'ended' then return { ended = true } end
renew_lease(conversation)

local wanted = {}
for _, kind in ipairs(input.kinds or {}) do wanted[kind] = true end

local function fits_poll(carrier)
  return (not input.kinds or wanted[carrier.kind or 'wake']) and (not input.agentId or input.agentId == carrier.agentId)
end

local inbox = inbox_of(conversation.uid)
for first = 0, call('ZCARD', inbox) - 1, PAGE do
  for _, id in ipairs(call('ZRANGE', inbox, first, first + PAGE - 1)) do
    local carrier = try_load(kind_of_carrier(id), id)
    -- A batch that cannot be read stays where it is, and holds up no other watch.
    if carrier and fits_poll(carrier) and (is_directive(carrier) or read_batch(carrier, carrier.flight.job)) then
      carrier.flight.takeId = input.takeId
      return { attempt = hand_over(carrier, 'taken') }
    end
  end
end
return {}
