-- Input: id, run.

local watch = held_watch(load('watch', input.id))
if not watch then return end

if watch.state == 'starting' then watch.state = 'running' end
save(watch)
announce(watch)
