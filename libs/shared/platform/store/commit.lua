-- Commits transactions, each whole or not at all, and advances the store's clock.
--
-- KEYS[1]  The clock, a hash.
-- KEYS[2]  The counter that orders lists.
-- ARGV[1]  The roles that are sweeping, with spaces between them, or ''.
-- ARGV[2]  A JSON list of transactions. commit.ts has their type.
-- ARGV[3…] Long values. A SET names the nth of them as { value = n }.
--
-- Returns JSON: { clock, refusal?, results }, with one result for each transaction:
--   true       It was written.
--   { stale }  Something that it read has changed. `stale` has the present text of each such record.
--   { error }  It was refused.
--
-- Redis does not roll a script back, so each transaction is checked in full before its first write.

local CLOCK, ORDER = KEYS[1], KEYS[2]
local roles = ARGV[1]

-- Workers sweep more than once a second. A longer silence means that they, Redis or the computer were down or asleep.
local MAX_GAP_MS = 1000
local SAVE_IDLE_CLOCK_MS = 60000
local SAVE_BUSY_CLOCK_MS = 500
local SAVE_LEASE_MS = 60000

-- The type of key that each write needs. `any` replaces whatever is there.
local KEY_TYPES = {
  SET = 'any',
  DEL = 'any',
  PEXPIRE = 'any',
  HSET = 'hash',
  HDEL = 'hash',
  SADD = 'set',
  SREM = 'set',
  LPUSH = 'list',
  RPUSH = 'list',
  LTRIM = 'list',
  ZADD = 'zset',
  ZREM = 'zset',
  ZREMRANGEBYRANK = 'zset',
  ZUNIONSTORE = 'zset',
}

local function is_error(reply)
  return type(reply) == 'table' and reply.err ~= nil
end

-- Heartbeats stay in memory, so that an idle service leaves its disk alone.
local function write_to_disk(enabled)
  redis.set_repl(enabled and redis.REPL_ALL or redis.REPL_NONE)
end

-- The clock. Uptime is wall time less `skewMs`, which takes up every gap and every jump.

local CLOCK_FIELDS = { 'at', 'skewMs', 'resumedAt', 'gapMs', 'savedAt', 'apiSeenAt', 'apiUptimeMs', 'isFromDisk' }

local function read_clock()
  local time = redis.call('TIME')
  local now = time[1] * 1000 + math.floor(time[2] / 1000)

  local clock = {}
  for index, value in ipairs(redis.call('HMGET', CLOCK, unpack(CLOCK_FIELDS))) do
    clock[CLOCK_FIELDS[index]] = tonumber(value) or 0
  end

  local gap = clock.at > 0 and now - clock.at or 0
  if gap < 0 or gap > MAX_GAP_MS or clock.isFromDisk == 1 then
    clock.skewMs, clock.gapMs = clock.skewMs + gap, gap
    clock.resumedAt = now - clock.skewMs
  end
  clock.at = now

  -- Conversations' leases have a clock of their own, since no host can renew one while the API is down.
  local api_gap = now - clock.apiSeenAt
  clock.apiNow = clock.apiUptimeMs + (api_gap >= 0 and api_gap <= MAX_GAP_MS and api_gap or 0)
  if roles:find('api', 1, true) then
    clock.apiSeenAt, clock.apiUptimeMs = now, clock.apiNow
  end
  return clock
end

local function write_clock(clock, to_disk)
  clock.isFromDisk = to_disk and 1 or 0

  local arguments = {}
  for role in roles:gmatch('%S+') do
    arguments[#arguments + 1] = 'seenAt:' .. role
    arguments[#arguments + 1] = clock.at
  end
  for _, field in ipairs(CLOCK_FIELDS) do
    arguments[#arguments + 1] = field
    arguments[#arguments + 1] = clock[field]
  end

  write_to_disk(to_disk)
  return redis.pcall('HSET', CLOCK, unpack(arguments))
end

-- After a restart the clock must not be behind the times in the records, so it reaches the disk when they do.
local function save_clock(clock, after_write)
  local uptime = clock.at - clock.skewMs
  if uptime - clock.savedAt >= (after_write and SAVE_BUSY_CLOCK_MS or SAVE_IDLE_CLOCK_MS) then
    clock.savedAt = uptime
    write_clock(clock, true)
    write_clock(clock, false)
  end
end

-- Checks

local function digest(reply)
  if not reply then
    return ''
  end
  return redis.sha1hex(type(reply) == 'table' and table.concat(reply, '\n') or tostring(reply))
end

-- Gives nil if all that the transaction read still holds.
local function find_stale(transaction, clock)
  local stale
  if (transaction.skewMs or clock.skewMs) ~= clock.skewMs or clock.at >= (transaction.before or math.huge) then
    stale = {}
  end

  for _, check in ipairs(transaction.checks) do
    local reply = redis.pcall(unpack(check.read))
    local holds = not is_error(reply) and (check.below and reply < check.below or digest(reply) == check.digest)
    if not holds then
      stale = stale or {}
      if check.read[1] == 'GET' then
        -- A key of the wrong type is passed on as a damaged record.
        stale[check.read[2]] = is_error(reply) and '' or reply
      end
    end
  end
  return stale
end

local types, allowed = {}, {}

local function check_write(write)
  local command, key = write[1], write[2]
  local needed = KEY_TYPES[command]

  if needed ~= 'any' then
    types[key] = types[key] or redis.call('TYPE', key).ok
    if types[key] ~= 'none' and types[key] ~= needed then
      error('WRONGTYPE The key ' .. key .. ' is a ' .. types[key] .. ', and should be a ' .. tostring(needed), 0)
    end
  end

  -- Redis 6 cannot be asked.
  allowed[command] = allowed[command] or not redis.acl_check_cmd or redis.acl_check_cmd(unpack(write))
  if not allowed[command] then
    error('NOPERM This user may not run ' .. command .. ' on ' .. key, 0)
  end
end

-- Two writes are our own, since they need a value that only this script has. Both become a ZADD.
--   APPEND key member base   Puts a member last among those with the same base.
--   RENEW key member ms      Makes a lease last this long from now. Most renewals stay in memory.
local function resolve(write, clock)
  local command, key, member, amount = unpack(write, 1, 4)

  if command == 'APPEND' then
    -- A number that goes unused does no harm.
    write_to_disk(true)
    return { 'ZADD', key, 'NX', amount + redis.call('INCR', ORDER), member }
  elseif command == 'RENEW' then
    local before, after = tonumber(redis.call('ZSCORE', key, member)), clock.apiNow + amount
    local step = math.min(amount / 4, SAVE_LEASE_MS)
    return { 'ZADD', key, after, member }, before and math.floor(before / step) == math.floor(after / step)
  elseif type(write[3]) == 'table' then
    write[3] = ARGV[2 + write[3].value]
  end
  return write
end

-- Gives the transaction's result, and whether it wrote to the disk.
local function commit(transaction, clock, refusal)
  -- While Redis refuses writes the clock is not stored, so its skew differs at each call, and would hide the refusal.
  transaction.skewMs = not refusal and transaction.skewMs or nil

  local stale = find_stale(transaction, clock)
  if stale then
    return { stale = stale }
  end
  if refusal and #transaction.writes > 0 then
    return { error = refusal }
  end

  local writes, in_memory = {}, {}
  for index, write in ipairs(transaction.writes) do
    writes[index], in_memory[index] = resolve(write, clock)
    check_write(writes[index])
  end

  local wrote_to_disk = false
  for index, write in ipairs(writes) do
    local to_disk = not (transaction.isHeartbeat or in_memory[index])
    write_to_disk(to_disk)
    redis.call(unpack(write))
    wrote_to_disk = wrote_to_disk or to_disk
  end

  -- A signal only saves waiting, so one that fails is let go.
  write_to_disk(false)
  for _, signal in ipairs(transaction.signals) do
    redis.pcall('PUBLISH', signal[1], signal[2])
  end
  return true, wrote_to_disk
end

local clock = read_clock()
local reply = write_clock(clock, false)
local refusal = is_error(reply) and reply.err or nil

-- A Redis that is out of memory refuses a script only at its first write, and never refuses a DEL. So new work is
-- refused, while what ends work and frees memory goes on.
local out_of_memory = refusal and refusal:find('OOM', 1, true) and refusal
if out_of_memory then
  redis.call('DEL', CLOCK .. ':nothing')
  write_clock(clock, false)
  refusal = nil
end

local results, wrote_any = {}, false
for index, transaction in ipairs(cjson.decode(ARGV[2])) do
  local ran, result, wrote = pcall(commit, transaction, clock, refusal or transaction.isNewWork and out_of_memory)
  results[index] = ran and result or { error = is_error(result) and result.err or tostring(result) }
  wrote_any = wrote_any or wrote
end

if not refusal then
  save_clock(clock, wrote_any)
end
return cjson.encode({ clock = clock, refusal = refusal, results = results })
