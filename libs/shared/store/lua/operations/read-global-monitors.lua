-- No input.

return load('global', 'monitors')
