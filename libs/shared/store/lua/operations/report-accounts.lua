-- Input: run, reports [{ id, revision, accounts }].

for _, report in ipairs(input.reports) do
  local watch = held_watch(try_load('watch', report.id))
  if watch and report.revision > watch.revision then apply_report(watch, report, 0) end
end
