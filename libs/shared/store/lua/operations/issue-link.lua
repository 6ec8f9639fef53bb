-- Input: print, lifeMs.

call('SET', key('console-link', input.print), 1, 'PX', input.lifeMs)
