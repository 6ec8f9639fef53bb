-- Input: version, sealed.

local global = load('global', 'monitors')
if (global and global.version or 0) ~= input.version then return false end

global = global or create('global', 'monitors', {})
global.version, global.sealed = input.version + 1, input.sealed
save(global)
mark_all_unsynced()
return true
