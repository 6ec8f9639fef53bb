-- Input: id.

return conversation_named(input.id)
