-- Input: limit, cursor, and optionally conversation.

return page(input.conversation and key('conversation', input.conversation, 'watches') or key('watches'), 'watch')
