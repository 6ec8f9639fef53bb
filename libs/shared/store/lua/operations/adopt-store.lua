-- Input: secretCheck.

local meta = load('meta', 'store') or create('meta', 'store', { secretCheck = input.secretCheck })
return meta.secretCheck == input.secretCheck
