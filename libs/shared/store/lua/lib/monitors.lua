-- Tree monitors. A BullMQ job scheduler ticks for each, but a tick only asks: the record says whether a look is due.
-- Two schedules of our own stand behind it.
--   schedules  when to check that a monitor's scheduler is as it should be
--   looks      when a look that no tick may bring is due: after a backoff, a lost lease or a lost nudge

local LOST_NUDGE_MS = 2000
local LOST_TICKS_MS = 5000
local KEPT_WATCH_ENDS = 200

local function monitors_of(uid)
  return key('conversation', uid, 'monitors')
end

local function all_monitors(uid)
  local monitors = {}
  for _, id in ipairs(call('HKEYS', monitors_of(uid))) do monitors[#monitors + 1] = try_load('monitor', id) end
  return monitors
end

local function is_active(monitor)
  return not monitor.hold and not monitor.closed and monitor.qualified ~= false
end

local function needs_qualifying(monitor)
  return monitor.qualifier ~= nil and monitor.qualified == nil
end

-- How often it should tick, or nil for never.
local function tick_interval(monitor)
  return monitor and is_active(monitor) and monitor.intervalMs or nil
end

local function check_schedule(id, at)
  call('ZADD', key('schedules'), at or now, id)
end

-- Should its ticks stop, as when a worker dies between two, its scheduler is set again.
local function expect_ticks(monitor)
  check_schedule(monitor.id, now + monitor.intervalMs + LOST_TICKS_MS)
end

local function look_at(monitor, at)
  call('ZADD', key('looks'), at, monitor.id)
end

local function nudge(monitor)
  add_job('ticks', 'look', { monitorId = monitor.id })
  look_at(monitor, now + LOST_NUDGE_MS)
end

-- A look that is under way keeps its lease, so that none overlaps it, but will deliver nothing.
local function void_look(monitor)
  if monitor.look then monitor.look.void = true end
  save(monitor)
end

local function remove_monitor(monitor)
  call('HDEL', monitors_of(monitor.conversation), monitor.id)
  call('ZREM', key('looks'), monitor.id)
  call('ZREM', key('troubled-monitors'), monitor.id)
  check_schedule(monitor.id)
  delete(monitor)
end

local function close_monitors(uid)
  for _, monitor in ipairs(all_monitors(uid)) do
    if not monitor.closed then
      local has_run = is_active(monitor) and (monitor.lookedAt or not needs_qualifying(monitor))
      monitor.closed = has_run and 'closing' or 'done'
      void_look(monitor)
      note_health(monitor)
      check_schedule(monitor.id)
      if has_run then nudge(monitor) end
    end
  end
end

-- Each mark is new, so that a sync which read an older one cannot clear it.
local function mark_unsynced(uid)
  call('ZADD', key('unsynced'), next_in_order(), uid)
end

local function mark_of(uid)
  return call('ZSCORE', key('unsynced'), uid) or nil
end

local function mark_all_unsynced()
  for _, uid in ipairs(call('ZRANGE', key('leases'), 0, -1)) do mark_unsynced(uid) end
end

local function signal_monitors(uid)
  signal_api('monitors/' .. uid)
end

-- Tells the watcher of its machine to look at it again, and so to read or stop following its monitor files.
local function signal_files(conversation)
  local machine = conversation.machine and try_load('machine', conversation.machine)
  if machine and machine.run then signal_watcher(machine, { type = 'conversation', id = conversation.uid }) end
end

local function leave_machine(conversation)
  if not conversation.machine then return end

  call('SREM', key('machine', conversation.machine, 'conversations'), conversation.uid)
  signal_files(conversation)
end

local function join_machine(conversation, name)
  if conversation.machine ~= name then leave_machine(conversation) end

  conversation.machine = name
  save(conversation)
  call('SADD', key('machine', name, 'conversations'), conversation.uid)
  signal_files(conversation)
end

local function entries_of(uid, agent)
  return key('conversation', uid, 'entries', agent)
end

-- An agent's quiet is counted from the end of its wait, or it would be called stalled the moment that was over.
local function note_watch_ended(watch)
  local ends = key('conversation', watch.conversation, 'watch-ends')
  call('ZADD', ends, now, watch.agentId)
  call('ZREMRANGEBYRANK', ends, 0, -KEPT_WATCH_ENDS - 1)
end

local function read_scene(conversation)
  local tree, watches = load('tree', conversation.uid), {}
  for _, watch in ipairs(watches_in(key('conversation', conversation.uid, 'live'))) do
    if not watch.endedAt then
      table.insert(watches, {
        id = watch.id, agentId = watch.agentId, description = watch.description, startedAt = watch.startedAt,
      })
    end
  end

  local ends, ended = call('ZRANGE', key('conversation', conversation.uid, 'watch-ends'), 0, -1, 'WITHSCORES'), {}
  for index = 1, #ends, 2 do table.insert(ended, { agentId = ends[index], at = tonumber(ends[index + 1]) }) end

  return { conversation = conversation, sealedTree = tree and tree.sealed, watches = watches, endedWatches = ended, now = now }
end

-- Removes all that a conversation's tree and monitors have left.
local function forget_tree(uid)
  for _, monitor in ipairs(all_monitors(uid)) do remove_monitor(monitor) end
  for _, agent in ipairs(call('SMEMBERS', key('conversation', uid, 'agents'))) do call('DEL', entries_of(uid, agent)) end
  for _, name in ipairs({ 'agents', 'event-ids', 'watch-ends', 'timeline' }) do call('DEL', key('conversation', uid, name)) end

  for _, kind in ipairs({ 'tree', 'sources' }) do
    local record = try_load(kind, uid)
    if record then delete(record) end
  end
end
