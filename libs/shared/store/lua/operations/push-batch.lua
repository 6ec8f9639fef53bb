-- Counts a batch, adds it to its watch's queue and rings the doorbell, in one step.
-- Input: id, run, batch, lines, revision, accounts, and optionally ageMs and, for the terminal batch, ending.
-- The attachment is its sealed text.

local watch = held_watch(load('watch', input.id))
if not watch then return false end
if input.batch <= watch.batches then return true end

watch.batches = input.batch
apply_report(watch, input, input.lines)

local ending = input.ending
if ending then
  record_ending(watch, ending.state, ending.error)
  watch.exitCode, watch.signal = ending.exitCode, ending.signal
  release(watch, input.lines, attachment)
else
  announce(watch)
  enqueue(watch, input.lines, attachment, false)
end
return true
