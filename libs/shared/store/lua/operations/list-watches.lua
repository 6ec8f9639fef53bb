-- Input: limit, cursor, and optionally filter and conversation.

return page(input.conversation and key('conversation', input.conversation, 'watches') or key('watches'), 'watch')
