const PREFIX = 'draft:';

/** What was typed in a thread and not sent. `thread` is empty for a new one. */
export function draftOf(thread: string): string {
  return localStorage.getItem(PREFIX + thread) ?? '';
}

export function saveDraft(thread: string, text: string): void {
  if (text) localStorage.setItem(PREFIX + thread, text);
  else localStorage.removeItem(PREFIX + thread);
}
