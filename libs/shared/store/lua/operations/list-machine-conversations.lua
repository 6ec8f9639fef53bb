-- Input: machine.

return call('SMEMBERS', key('machine', input.machine, 'conversations'))
