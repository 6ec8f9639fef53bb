-- Input: sends [{ conversation, attemptId }], leaseMs.

for _, send in ipairs(input.sends) do
  local id = call('HGET', attempts_of(send.conversation), send.attemptId)
  local carrier = id and try_load(kind_of_carrier(id), id)
  if carrier and carrier.flight.stage == 'sending' then extend_send(carrier, now + input.leaseMs) end
end
