-- Input: sends [{ conversation, attemptId }], leaseMs.

for _, send in ipairs(input.sends) do
  local id = call('HGET', attempts_of(send.conversation), send.attemptId)
  local watch = id and try_load('watch', id)
  if watch and watch.flight.stage == 'sending' then extend_send(watch, now + input.leaseMs) end
end
