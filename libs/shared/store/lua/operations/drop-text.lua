-- Input: conversation, attemptId.

local watch = carrier_of_attempt(input)
if not watch then return nil end

local flight = watch.flight
if not flight.terminal then return land(watch, 'dropped') end

settle_lines(watch, 'dropped', flight.lines)
flight.lines, flight.textLost = 0, true
return describe_wake(watch)
