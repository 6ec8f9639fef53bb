-- Input: print.

return call('DEL', key('console-link', input.print)) == 1
