-- Input: conversation.

local uid = input.conversation
local conversation = load('conversation', uid)
if not conversation then return nil end

local monitors, specs = {}, call('HGETALL', monitors_of(uid))
for index = 1, #specs, 2 do
  local monitor = load('monitor', specs[index])
  monitors[#monitors + 1] = monitor and { monitor = monitor, sealedSpec = specs[index + 1] }
end

local global = load('global', 'monitors')
local machine = conversation.machine and try_load('machine', conversation.machine)
return {
  conversation = conversation, sources = load('sources', uid), sealedGlobal = global and global.sealed,
  mark = mark_of(uid), hasWatcher = machine ~= nil and machine.run ~= nil, monitors = monitors,
}
