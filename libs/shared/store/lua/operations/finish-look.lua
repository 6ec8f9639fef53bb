-- Ends a look. What it decided is recorded and queued in the step that gives up its lease, so it happens once.
-- Input: monitorId, lookId, outcome, cost.

local monitor = load('monitor', input.monitorId)
local look = monitor and monitor.look
if not look or look.id ~= input.lookId then return nil end

local conversation = load('conversation', monitor.conversation)
if not conversation then return nil end
-- The change that is waiting may be a pause.
if mark_of(conversation.uid) then return { unsynced = conversation.uid } end

local outcome = look.void and { type = 'abandoned' } or input.outcome
monitor.look = nil
for name, amount in pairs(input.cost) do add(monitor.counters, name, amount) end
save(monitor)
call('ZREM', key('looks'), monitor.id)

tally('looks', outcome.type, 1)
tally('model_tokens', 'input', input.cost.inputTokens)
tally('model_tokens', 'output', input.cost.outputTokens)

if outcome.type == 'abandoned' then return nudge(monitor) end
if outcome.sealedError then monitor.lastError = { sealed = outcome.sealedError, at = now } end

if outcome.type == 'qualified' then
  if look.qualifier == monitor.qualifier then monitor.qualified = outcome.runs end
  if monitor.qualified == false then
    monitor.failures, monitor.notBefore, monitor.findings = 0, nil, {}
    note_health(monitor)
    check_schedule(monitor.id)
  end
  signal_monitors(conversation.uid)
  return nudge(monitor)
end

if look.task ~= 'qualify' then add(monitor.counters, 'looks', 1) end
if look.task == 'last-look' then monitor.closed = 'done' end

if outcome.type == 'failed' then
  monitor.failures, monitor.qualified, monitor.notBefore = monitor.failures + 1, nil, now + outcome.retryInMs
  note_health(monitor)
  signal_monitors(conversation.uid)
  return look_at(monitor, monitor.notBefore)
end

local was_failing = monitor.failures > 0
monitor.failures, monitor.notBefore, monitor.owesLook, monitor.sealedMemory = 0, nil, nil, outcome.sealedMemory
if was_failing then note_health(monitor) end
monitor.restsOnEvents = outcome.restsOnEvents and look.print == monitor.print or nil
for _ = 1, outcome.findingsUsed do table.remove(monitor.findings, 1) end
if monitor.closed then return nil end

if outcome.sealedResult then
  monitor.closed = 'done'
  check_schedule(monitor.id)
  terminate_conversation(conversation, outcome.sealedResult)
end
for _, directive in ipairs(outcome.directives) do queue_directive(monitor, conversation, directive) end
if #monitor.findings > 0 or needs_qualifying(monitor) then nudge(monitor) end
