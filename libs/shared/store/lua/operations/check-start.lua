-- Input: id.

local watch = load('watch', input.id)
if not watch then
  local refusal = call('GET', key('refusal', input.id))
  return { refusal = refusal and cjson.decode(refusal) or {
    code = 'monitor_store_error', message = 'Redis lost this start, and it will not run later. Try again.',
  } }
end

if not watch.announced and now >= watch.startBy then
  local refusal = expire_start(watch)
  if refusal then return { refusal = refusal } end
end

return watch.announced and { watch = watch } or nil
