-- Input: conversation.

local conversation = load('conversation', input.conversation)
return conversation and read_scene(conversation)
