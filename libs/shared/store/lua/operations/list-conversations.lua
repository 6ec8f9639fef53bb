-- Input: limit, cursor.

return page(key('conversations'), 'conversation')
