-- Input: limit, cursor, and optionally filter.

return page(key('conversations'), 'conversation')
