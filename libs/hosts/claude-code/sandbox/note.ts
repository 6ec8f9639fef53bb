const MAX_SKIPPED = 10;

/** Tells the model and the user how a watch's sandbox is stricter than Bash's. */
export function noteOf(writable: string[], skipped: string[], blocksReads: boolean): string {
  const places = [...writable.map((path) => JSON.stringify(path)), 'a $TMPDIR of its own'].join(', ');
  return [
    "Bash has a sandbox, so a watch has one too. Wakeful's is stricter, since it cannot express all of Claude Code's.",
    'A watch has no network, not even to allowed domains or localhost, and no Unix sockets.',
    `It can write only in: ${places}. It cannot write in .git or .claude, nor read Claude Code's own folder.`,
    'It cannot create, remove or rename anything directly in a working directory, so put new files in a subfolder.',
    ...(blocksReads ? ["It can read only where it can write, what allowRead opens, and the system's folders."] : []),
    ...(skipped.length > 0 ? [`These settings do not widen it: ${skipped.slice(0, MAX_SKIPPED).join(', ')}.`] : []),
  ].join(' ');
}
