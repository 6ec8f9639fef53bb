-- Input: id, quiet, keepLines, message, and optionally conversation.

local watch = visible_watch()
if not watch then return nil end

local stopped = cancel(watch, input.message)
if input.quiet and not watch.terminalOutcome then
  if input.keepLines and not watch.muted then keep_last_batches(watch) end
  mute(watch, 'skipped')
end
return { watch = watch, stopped = stopped }
