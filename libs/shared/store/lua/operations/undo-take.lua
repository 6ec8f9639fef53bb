-- For a take whose delivery never left the API: it was provably not taken.
-- Input: conversation, takeId.

for _, id in ipairs(call('HVALS', attempts_of(input.conversation))) do
  local carrier = try_load(kind_of_carrier(id), id)
  if carrier and carrier.flight.stage == 'taken' and carrier.flight.takeId == input.takeId then back_off(carrier) end
end
