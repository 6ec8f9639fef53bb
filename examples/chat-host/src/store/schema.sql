-- Format 1. No table has a column for a watch's output.

CREATE TABLE threads (
  id TEXT PRIMARY KEY, -- Also the id of its Wakeful conversation.
  channel TEXT NOT NULL,
  address TEXT, -- The Telegram chat or the Slack thread.
  title TEXT NOT NULL,
  is_archived INTEGER NOT NULL DEFAULT 0,
  is_terminated INTEGER NOT NULL DEFAULT 0,
  is_working INTEGER NOT NULL DEFAULT 0, -- Found set at a start, it means that a turn was cut short.
  awaited TEXT NOT NULL DEFAULT '[]'
) STRICT;
CREATE UNIQUE INDEX threads_by_address ON threads (channel, address) WHERE NOT is_archived;

-- What the model is given when a chat resumes.
CREATE TABLE history (
  id INTEGER PRIMARY KEY,
  thread TEXT NOT NULL REFERENCES threads ON DELETE CASCADE,
  message TEXT NOT NULL
) STRICT;
CREATE INDEX history_by_thread ON history (thread);

-- What the page shows.
CREATE TABLE entries (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  thread TEXT NOT NULL REFERENCES threads ON DELETE CASCADE,
  entry TEXT NOT NULL,
  attachment BLOB
) STRICT;
CREATE INDEX entries_by_thread ON entries (thread);
CREATE INDEX entries_without_reasoning ON entries (thread) WHERE entry ->> 'kind' != 'reasoning';

CREATE TABLE watches (
  id TEXT PRIMARY KEY,
  thread TEXT NOT NULL REFERENCES threads ON DELETE CASCADE,
  description TEXT NOT NULL,
  state TEXT NOT NULL
) STRICT;
CREATE INDEX watches_by_thread ON watches (thread);

-- It names no thread, so deleting one leaves it whole.
CREATE TABLE ledger (key TEXT PRIMARY KEY, hash TEXT NOT NULL, seen_at INTEGER NOT NULL) STRICT;
CREATE INDEX ledger_by_age ON ledger (seen_at);

-- Messages that Telegram or Slack has yet to take.
CREATE TABLE outbox (
  id INTEGER PRIMARY KEY,
  thread TEXT NOT NULL REFERENCES threads ON DELETE CASCADE,
  text TEXT NOT NULL, -- What is left of it.
  doubtful INTEGER NOT NULL DEFAULT 0 -- How much of its start was in a request whose answer is not known.
) STRICT;
CREATE INDEX outbox_by_thread ON outbox (thread);

CREATE TABLE subscriptions (endpoint TEXT PRIMARY KEY, p256dh TEXT NOT NULL, auth TEXT NOT NULL) STRICT;
CREATE TABLE secrets (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;

PRAGMA user_version = 1;
