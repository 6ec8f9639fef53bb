-- Input: id, lines.

local watch = load('watch', input.id)
if not watch then return 0 end

-- A muted watch's lines are written off as dropped, but not while an earlier wake of it is still out.
move_lines(watch.delivery, watch.flight and 'queued' or 'dropped', 'delivered', input.lines)
if watch.flight then tally('lines', 'returned', input.lines) end

local dropped = watch.watcher.dropped + watch.delivery.dropped
local told = math.max(watch.reportedDrops, watch.flight and watch.flight.droppedLines or 0)
watch.reportedDrops = dropped
save(watch)
return math.max(0, dropped - told)
