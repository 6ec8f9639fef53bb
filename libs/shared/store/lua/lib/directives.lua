-- A directive passes through its monitor's queue, and from there on flies alone: its receipt holds up nothing.

local MAX_WAITING_DIRECTIVES = 100

-- The inbox is sorted by rank, and then by arrival. A wake has rank 0.
local RANK_STEP = 2 ^ 48
local RANKS = { terminate = -3, interrupt = -2, urgent = -1 }

local function directives_of(uid)
  return key('conversation', uid, 'directives')
end

local function count_directive(monitor_id, counter)
  local monitor = try_load('monitor', monitor_id)
  if not monitor then return end

  add(monitor.counters, counter, 1)
  save(monitor)
end

-- Nobody will poll for an agent that has ended.
local function readdress(directive, tree)
  for _, id in ipairs(tree and tree.ended or {}) do
    if id == directive.agentId and id ~= 'root' then
      directive.agentId = 'root'
      save(directive)
      signal_api(directive.conversation)
    end
  end
end

local function queue_directive(monitor, conversation, fields)
  count_directive(monitor.id, 'directives')
  if fields.kind ~= 'terminate' and call('SCARD', directives_of(conversation.uid)) >= MAX_WAITING_DIRECTIVES then
    tally('directives', 'dropped', 1)
    return count_directive(monitor.id, 'directivesDropped')
  end

  limit_to_one_active_job(monitor.id)
  local directive = create('directive', fields.id, {
    id = fields.id, kind = fields.kind, agentId = fields.agentId, sealed = fields.sealed, monitorId = monitor.id,
    conversation = conversation.uid, conversationId = conversation.id,
    rank = RANKS[fields.kind] or fields.isUrgent and RANKS.urgent or 0, order = next_in_order(),
  })
  readdress(directive, load('tree', conversation.uid))
  add_job(monitor.id, fields.kind, { directiveId = fields.id })
  call('SADD', directives_of(conversation.uid), directive.id)
  ring(directive)
end

-- Lets go every directive in a monitor's queue, in turn, and removes the queue. Their rings may come in any order.
local function drain_directives(queue)
  for job in function() return activate_next_job(queue) end do complete_job(queue, job) end
  obliterate(queue)
end

local function place_in_inbox(directive)
  return string.format('%.0f', directive.rank * RANK_STEP + directive.order)
end

local function land_directive(directive, outcome)
  if directive.flight then close_attempt(directive) else obliterate(directive.monitorId) end

  tally('directives', outcome, 1)
  note_moment(directive, { kind = directive.kind, outcome = outcome, directiveId = directive.id, sealed = directive.sealed })
  count_directive(directive.monitorId, is_delivered(outcome) and 'directivesDelivered' or 'directivesDropped')
  call('SREM', directives_of(directive.conversation), directive.id)
  clear_timer(directive)
  delete(directive)
end

local function drop_directives(uid)
  for _, directive in ipairs(records_in(directives_of(uid), 'directive')) do land_directive(directive, 'dropped') end
end
