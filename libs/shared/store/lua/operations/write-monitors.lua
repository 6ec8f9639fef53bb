-- Makes a conversation's monitors those that are given. One that it already has keeps its state and counters.
-- Input: conversation, version, sealed, monitors, and optionally mark and filesReadFor.

local PLANNED = { 'name', 'source', 'hold', 'print', 'qualifier', 'intervalMs', 'when', 'actsAtOnce', 'isBroken' }

local uid = input.conversation
local conversation, sources = load('conversation', uid), load('sources', uid)
if not conversation or conversation.state ~= 'open' then return false end
if (sources and sources.version or 0) ~= input.version or mark_of(uid) ~= input.mark then return false end

local function apply(monitor, plan)
  local was_ticking, edited = monitor.name and tick_interval(monitor), monitor.print ~= plan.print

  if plan.hold and not monitor.hold then
    void_look(monitor)
    monitor.findings = {}
  end
  if plan.qualifier ~= monitor.qualifier then monitor.qualified = nil end
  -- The edit may be what mends it.
  if edited then monitor.notBefore = nil end
  if edited or plan.hold then monitor.restsOnEvents = nil end

  for _, field in ipairs(PLANNED) do monitor[field] = plan[field] end
  save(monitor)
  note_health(monitor)
  call('HSET', monitors_of(uid), monitor.id, plan.sealedSpec)

  if tick_interval(monitor) ~= was_ticking then check_schedule(monitor.id) end
  if is_active(monitor) and (edited or not was_ticking) then nudge(monitor) end
end

local planned = {}
for _, plan in ipairs(input.monitors) do
  planned[plan.id] = true
  apply(load('monitor', plan.id) or create('monitor', plan.id, {
    id = plan.id, conversation = uid, failures = 0, findings = {},
    counters = {
      looks = 0, modelCalls = 0, inputTokens = 0, outputTokens = 0,
      directives = 0, directivesDelivered = 0, directivesDropped = 0,
    },
  }), plan)
end
for _, monitor in ipairs(all_monitors(uid)) do
  if not planned[monitor.id] then remove_monitor(monitor) end
end

sources = sources or create('sources', uid, {})
sources.version, sources.sealed = input.version + 1, input.sealed
sources.filesReadFor = input.filesReadFor or sources.filesReadFor
save(sources)

call('ZREM', key('unsynced'), uid)
signal_monitors(uid)
return true
