-- Input: id, run, startBy.

local watch = held_watch(load('watch', input.id))
if not watch or watch.claimed or now >= input.startBy then return false end

watch.claimed, watch.startedAt = true, now
save(watch)
return true
