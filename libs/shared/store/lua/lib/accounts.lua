-- The line accounts. A watcher reports what it did with each line up to the push; the scripts count the rest.
--   watcher:  observed = suppressed + filtered + dropped + held + pushed
--   delivery: pushed   = queued + delivered + dropped

local function add(counters, name, amount)
  counters[name] = counters[name] + amount
end

local function move_lines(counters, from, to, lines)
  add(counters, from, -lines)
  add(counters, to, lines)
end

-- Takes a watcher's totals, which include `new_lines` that it is pushing now.
local function apply_report(watch, report, new_lines)
  -- Anything else that it has pushed and we have not seen was lost when Redis lost its last writes.
  local lost = report.accounts.pushed - new_lines - watch.watcher.pushed
  add(watch.delivery, 'dropped', lost)
  add(watch.delivery, 'queued', new_lines)

  -- In exit-only mode, losing all but the last lines is what was asked for.
  local overflows = report.accounts.dropped > watch.watcher.dropped and watch.policy.wakeOn ~= 'exit'
  if lost > 0 or overflows then note_loss(watch) end
  note_activity(watch, report.accounts.observed - watch.watcher.observed)

  tally('lines', 'dropped', lost)
  for _, fate in ipairs({ 'suppressed', 'filtered', 'dropped' }) do
    tally('lines', fate, report.accounts[fate] - watch.watcher[fate])
  end

  watch.watcher, watch.revision = report.accounts, report.revision
  save(watch)
end

-- The watcher is gone, with the lines that it held and any that it had not yet reported.
local function write_off_watcher(watch)
  tally('lines', 'dropped', watch.watcher.held)
  move_lines(watch.watcher, 'held', 'dropped', watch.watcher.held)
  watch.countsIncomplete = true
  note_loss(watch)
end

local function is_delivered(outcome)
  return outcome == 'steered' or outcome == 'follow_up'
end

local function settle_lines(watch, outcome, lines)
  local fate = is_delivered(outcome) and 'delivered' or 'dropped'
  move_lines(watch.delivery, 'queued', fate, lines)
  -- The record is put right when the stop answers with them. A metric cannot be.
  tally('lines', outcome == 'skipped' and watch.keepsLastBatches and 'returned' or fate, lines)
end

local function count_outcome(watch, outcome, lines, silent)
  local accounts = watch.delivery
  local delivered = is_delivered(outcome)
  settle_lines(watch, outcome, lines)
  tally('wakes', outcome, 1)

  if outcome == 'steered' then add(accounts, 'steered', 1) end
  if outcome == 'follow_up' then add(accounts, 'followUps', 1) end
  if outcome == 'unknown' then add(accounts, 'unknown', 1) end
  if outcome == 'unknown' or outcome == 'dropped' and not watch.muted then note_loss(watch) end
  if delivered and silent then add(accounts, 'silent', 1) end
  return delivered
end
