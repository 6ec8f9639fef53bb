-- Brings a watcher and its records back into agreement, after it missed signals or Redis lost writes.
-- Input: name, run, holdings [{ id, awaiting }].

local signals, held = {}, {}

for _, holding in ipairs(input.holdings) do
  held[holding.id] = true
  local watch = held_watch(try_load('watch', holding.id))

  if not watch or watch.endedAt then
    table.insert(signals, { type = 'stop', id = holding.id })
  elseif holding.awaiting and (watch.jobs == 0 or holding.awaiting > watch.batches) then
    table.insert(signals, settlement_signal(watch, holding.awaiting, watch.lastDelivered == holding.awaiting))
  end
end

for _, watch in ipairs(watches_in(key('machine', input.name, 'live'))) do
  if held_watch(watch) and watch.claimed and not held[watch.id] then interrupt(watch) end
end

return signals
