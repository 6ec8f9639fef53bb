-- Makes the next job of a monitor's queue active, and claims an attempt at it, before anything is sent.
-- Any number of workers may call this at any time: all but one find nothing to do.
-- Input: carrierId, attemptId, receiptTimeoutMs, leaseMs, sendWithinMs.

local carrier = load(kind_of_carrier(input.carrierId), input.carrierId)
if not carrier or carrier.jobs == 0 then return nil end

local flight = carrier.flight
if flight and not (flight.stage == 'backoff' and now >= flight.retryAt) then return nil end

local conversation = load('conversation', carrier.conversation)
if not conversation then
  if is_directive(carrier) then drop_directives(carrier.conversation) else mute(carrier, 'dropped') end
  return nil
end

flight = flight or take_off(carrier)
if not flight then return nil end

carrier.flight, flight.attemptId = flight, input.attemptId
if not is_directive(carrier) then carrier.seq = carrier.seq + 1 end
call('HSET', attempts_of(conversation.uid), input.attemptId, carrier.id)
save(carrier)

if conversation.webhook then
  local attempt = hand_over(carrier, 'sending')
  flight.sendBy = now + input.sendWithinMs
  extend_send(carrier, now + input.leaseMs)
  return { attempt = attempt, webhook = conversation.webhook }
end

flight.stage = 'inbox'
clear_timer(carrier)
call('ZADD', inbox_of(conversation.uid), is_directive(carrier) and place_in_inbox(carrier) or next_in_order(), carrier.id)
signal_api(conversation.uid)
