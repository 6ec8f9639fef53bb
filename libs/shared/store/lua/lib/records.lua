-- Records are JSON documents. A script loads each at most once, marks those that it changes, and they are written
-- as it returns. Redis does not roll a script back, so a script loads what it depends on before it writes.

local input = cjson.decode(ARGV[1])
local FORMAT = tonumber(ARGV[2])
-- Text that may be large comes apart from the input, so that it is not parsed.
local attachment = ARGV[3]
local call = redis.call

local function key(...)
  return 'wakeful:' .. table.concat({ ... }, ':')
end

local function numbers(...)
  local shape = {}
  for _, field in ipairs({ ... }) do shape[field] = 'number' end
  return shape
end

local function optional(shape)
  return { [true] = shape }
end

local FLIGHT = { stage = 'string', refusals = 'number' }
local VERSIONED = { version = 'number', sealed = 'string' }

local SHAPES = {
  tree = VERSIONED,
  sources = VERSIONED,
  global = VERSIONED,
  monitor = {
    id = 'string', conversation = 'string', name = 'string', intervalMs = 'number', failures = 'number',
    findings = 'table',
    counters = numbers(
      'looks', 'modelCalls', 'inputTokens', 'outputTokens', 'directives', 'directivesDelivered', 'directivesDropped'),
  },
  directive = {
    id = 'string', kind = 'string', agentId = 'string', sealed = 'string', monitorId = 'string',
    conversation = 'string', rank = 'number', order = 'number', flight = optional(FLIGHT),
  },
  moment = { kind = 'string', at = 'number', agentId = 'string', outcome = 'string' },
  meta = { secretCheck = 'string' },
  machine = { name = 'string', ledger = 'string', seenAt = 'number', leaseMs = 'number', maxActive = 'number' },
  batch = {
    batch = 'number', lines = 'number', terminal = 'boolean', dropped = 'number', suppressed = 'number',
    batchesSuppressed = 'number', filtered = 'number',
  },
  conversation = {
    uid = 'string', id = 'string', state = 'string', openedAt = 'number', leaseMs = 'number', revision = 'number',
    settings = 'table',
  },
  watch = {
    id = 'string', conversation = 'string', conversationId = 'string', machine = 'string', run = 'string',
    description = 'string', agentId = 'string', chainDepth = 'number', state = 'string', startBy = 'number',
    startedAt = 'number', revision = 'number', batches = 'number', jobs = 'number', seq = 'number',
    reportedDrops = 'number', policy = { runtimeMs = 'number' }, flight = optional(FLIGHT),
    watcher = numbers('observed', 'suppressed', 'filtered', 'dropped', 'held', 'pushed', 'batchesSuppressed'),
    delivery = numbers('queued', 'delivered', 'dropped', 'followUps', 'steered', 'silent', 'unknown'),
  },
}

local function fits(value, shape)
  if type(shape) == 'string' then return type(value) == shape end
  if shape[true] then return value == nil or fits(value, shape[true]) end
  if type(value) ~= 'table' then return false end

  for field, expected in pairs(shape) do
    if not fits(value[field], expected) then return false end
  end
  return true
end

-- Gives the record. For one that is damaged or newer, it gives nil and the reason.
local function decode(kind, name, json)
  local parsed, record = pcall(cjson.decode, json)
  local format = parsed and type(record) == 'table' and tonumber(record.format) or nil
  if format == FORMAT and fits(record, SHAPES[kind]) then return record end
  return nil, 'UNREADABLE ' .. name .. ' ' .. tostring(format)
end

local loaded, key_of, changed = {}, {}, {}

local function read(kind, id)
  local name = key(kind, id)
  if loaded[name] ~= nil then return loaded[name] or nil end

  local json = redis.pcall('GET', name)
  if not json then return nil end

  local record, problem = decode(kind, name, json)
  if record then loaded[name], key_of[record] = record, name end
  return record, problem
end

-- For a record that the caller asked for: an unreadable one fails the operation.
local function load(kind, id)
  local record, problem = read(kind, id)
  if problem then error(problem, 0) end
  return record
end

local unreadable = {}

-- For work on many records: an unreadable one is noted and left alone, so that it holds up no other.
local function try_load(kind, id)
  local record, problem = read(kind, id)
  if problem then table.insert(unreadable, key(kind, id)) end
  return record, problem
end

local function save(record)
  changed[record] = true
end

local function create(kind, id, record)
  record.format = FORMAT
  loaded[key(kind, id)], key_of[record] = record, key(kind, id)
  save(record)
  return record
end

local function delete(record)
  call('DEL', key_of[record])
  loaded[key_of[record]], key_of[record] = false, nil
end

-- Beside its result, a script tells its caller what to count in the metrics, and what to log.
local tallies, warnings

local function tally(counter, value, amount)
  if amount <= 0 and counter ~= 'latency' then return end
  tallies = tallies or {}
  table.insert(tallies, { counter, value, amount })
end

local function warn(carrier, message)
  warnings = warnings or {}
  table.insert(warnings, {
    monitorId = carrier.monitorId or carrier.id, conversationId = carrier.conversationId, message = message,
  })
end

local function commit(result)
  for record in pairs(changed) do
    if key_of[record] then call('SET', key_of[record], cjson.encode(record)) end
  end
  return cjson.encode({ result = result, tallies = tallies, warnings = warnings })
end

-- The records in a set. One that was removed by hand leaves the set, and so gives up its slot.
local function records_in(set, kind)
  local records = {}
  for _, id in ipairs(call('SMEMBERS', set)) do
    local record, problem = try_load(kind, id)
    if record then table.insert(records, record) elseif not problem then call('SREM', set, id) end
  end
  return records
end

local function watches_in(set)
  return records_in(set, 'watch')
end

local function next_in_order()
  return call('INCR', key('order'))
end

local MAX_ROWS_SEARCHED = 5000

-- Whether a record has each of these fields. Its text is searched, which costs far less than parsing it.
local function has_fields(kind, id, fields)
  local json = next(fields) and redis.pcall('GET', key(kind, id))
  for name, value in pairs(fields) do
    if type(json) ~= 'string' or not json:find('"' .. name .. '":' .. cjson.encode(value), 1, true) then return false end
  end
  return true
end

-- One page of an index, newest first. With a filter, a page may be short and still not the last.
-- Input: limit, cursor, and optionally filter { field: value }.
local function page(index, kind)
  local from, filter = input.cursor and '(' .. input.cursor or '+inf', input.filter or {}
  local most = next(filter) and MAX_ROWS_SEARCHED or input.limit
  local ids = call('ZREVRANGEBYSCORE', index, from, '-inf', 'LIMIT', 0, most + 1)

  local items, row = {}, 0
  while row < math.min(#ids, most) and #items < input.limit do
    row = row + 1
    if has_fields(kind, ids[row], filter) then items[#items + 1] = load(kind, ids[row]) end
  end
  return { items = items, nextCursor = row < #ids and call('ZSCORE', index, ids[row]) or nil }
end

-- The watch that input.id names, if it has been announced and the caller may know of it.
local function visible_watch()
  if input.conversation and not call('ZSCORE', key('conversation', input.conversation, 'watches'), input.id) then
    return nil
  end
  local watch = load('watch', input.id)
  return watch and watch.announced and watch or nil
end

-- The latest life of the conversation that has this public id.
local function conversation_named(id)
  local uid = call('HGET', key('conversation-uids'), id)
  return uid and load('conversation', uid) or nil
end
