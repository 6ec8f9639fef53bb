-- BullMQ queues, driven through BullMQ's own scripts, and the signals that go with them.

local MAX_QUEUE_EVENTS = 20

-- BullMQ's token for "no lock". A job is held by the claim in its watch's record, which needs no renewing.
local NO_LOCK = '0'

local function queue_prefix(queue)
  return key('queue', queue) .. ':'
end

local function queue_keys(queue, names)
  local prefix, keys = queue_prefix(queue), {}
  for index, name in ipairs(names) do keys[index] = prefix .. name end
  return keys
end

local function starts_queue(machine)
  return 'starts-' .. machine
end

-- Job ids are BullMQ's own counter. Names and ids are kept in its events stream, so they say nothing.
local function add_job(queue, name, data)
  data.format = FORMAT
  call('HSETNX', queue_prefix(queue) .. 'meta', 'opts.maxLenEvents', MAX_QUEUE_EVENTS)
  return bullmq_addStandardJob(
    queue_keys(queue, { 'wait', 'paused', 'meta', 'id', 'completed', 'delayed', 'active', 'events', 'marker' }),
    { cmsgpack.pack({ queue_prefix(queue), '', name, now }), cjson.encode(data), cmsgpack.pack({ attempts = 0 }) })
end

-- What Queue.setGlobalConcurrency(1) does.
local function limit_to_one_active_job(queue)
  call('HSET', queue_prefix(queue) .. 'meta', 'concurrency', 1)
end

-- Gives the id of the job that became active, or nil if none waits or one is already active.
local function activate_next_job(queue)
  local names = {
    'wait', 'active', 'prioritized', 'events', 'stalled', 'limiter', 'delayed', 'paused', 'meta', 'pc', 'marker',
  }
  local reply = bullmq_moveToActive(
    queue_keys(queue, names), { queue_prefix(queue), now, cmsgpack.pack({ token = NO_LOCK }) })
  return reply[2] ~= 0 and reply[2] or nil
end

local function next_job(queue)
  return call('LINDEX', queue_prefix(queue) .. 'wait', -1) or nil
end

-- Oldest first.
local function waiting_jobs(queue)
  local newest_first, jobs = call('LRANGE', queue_prefix(queue) .. 'wait', 0, -1), {}
  for index, job in ipairs(newest_first) do jobs[#newest_first + 1 - index] = job end
  return jobs
end

local function complete_job(queue, job)
  local names = {
    'wait', 'active', 'prioritized', 'events', 'stalled', 'limiter', 'delayed', 'paused', 'meta', 'pc', 'completed',
    job, 'metrics:completed', 'marker',
  }
  local options = cmsgpack.pack({ token = NO_LOCK, keepJobs = { count = 0 }, attempts = 0, maxMetricsSize = '' })
  bullmq_moveToFinished(
    queue_keys(queue, names), { job, now, 'returnvalue', 'null', 'completed', '0', queue_prefix(queue), options })
end

local function obliterate(queue)
  local meta = queue_prefix(queue) .. 'meta'
  call('HSET', meta, 'paused', 1)
  repeat until bullmq_obliterate({ meta, queue_prefix(queue) }, { 1000, 'force' }) ~= 1
end

local function signal_api(topic)
  call('PUBLISH', key('signals', 'api'), topic)
end

-- To the run that a watch or a machine names.
local function signal_watcher(holder, signal)
  call('PUBLISH', key('signals', holder.run), cjson.encode(signal))
end
