-- Input: id, run, refusal.

local watch = held_watch(load('watch', input.id))
if not watch then return end

if watch.announced then
  record_ending(watch, 'spawn_failed', { code = 'monitor_spawn_failed', message = input.refusal.message })
  watch.batches = watch.batches + 1
  release(watch, 0)
else
  refuse(watch, input.refusal)
end
