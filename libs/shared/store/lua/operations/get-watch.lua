-- Input: id, and optionally conversation.

return visible_watch()
