-- Input: id, run, refusal.

local watch = held_watch(load('watch', input.id))
if not watch then return end

if watch.announced then
  -- That refusal names a pid, and operators read the record.
  local message = input.refusal.code == 'monitor_invalid' and 'The process of "while_pid" was not running.'
  record_ending(watch, 'spawn_failed', { code = 'monitor_spawn_failed', message = message or input.refusal.message })
  watch.batches = watch.batches + 1
  release(watch, 0)
else
  refuse(watch, input.refusal)
end
