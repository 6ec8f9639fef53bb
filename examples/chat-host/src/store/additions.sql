-- Tables that a file of format 1 may lack. A release that does not know them can still use the file.

-- What a thread's user was last told of its guards, so that opening its chat again repeats nothing.
CREATE TABLE IF NOT EXISTS guards (
  thread TEXT PRIMARY KEY REFERENCES threads ON DELETE CASCADE,
  opening_line TEXT,
  held_at TEXT -- Null unless it is on hold.
) STRICT;

-- Messages that the model has yet to be given.
CREATE TABLE IF NOT EXISTS questions (
  id INTEGER PRIMARY KEY,
  thread TEXT NOT NULL REFERENCES threads ON DELETE CASCADE,
  text TEXT NOT NULL
) STRICT;

-- Requests for approval, until the model has been given their answers.
CREATE TABLE IF NOT EXISTS approvals (
  id TEXT PRIMARY KEY,
  thread TEXT NOT NULL REFERENCES threads ON DELETE CASCADE,
  entry INTEGER NOT NULL,
  is_allowed INTEGER -- Null until it is answered.
) STRICT;

-- The messages in the outbox that ask for an approval.
CREATE TABLE IF NOT EXISTS outbox_approvals (
  id INTEGER PRIMARY KEY REFERENCES outbox ON DELETE CASCADE,
  approval TEXT NOT NULL
) STRICT;

-- The entries that the web user has yet to see.
CREATE TABLE IF NOT EXISTS unread (
  thread TEXT PRIMARY KEY REFERENCES threads ON DELETE CASCADE,
  first INTEGER NOT NULL,
  last INTEGER NOT NULL
) STRICT;

CREATE TABLE IF NOT EXISTS watch_starts (id TEXT PRIMARY KEY REFERENCES watches ON DELETE CASCADE, at TEXT NOT NULL) STRICT;

-- A thread that is left for a day gets a new conversation, whose totals begin again.
CREATE TABLE IF NOT EXISTS costs (
  thread TEXT NOT NULL REFERENCES threads ON DELETE CASCADE,
  since TEXT NOT NULL,
  cost_usd REAL NOT NULL,
  unpriced_tokens INTEGER NOT NULL,
  PRIMARY KEY (thread, since)
) STRICT;

CREATE TEMP VIEW thread_states AS
SELECT threads.*, threads.rowid AS place, opening_line, held_at, unread.first AS first_unread,
  EXISTS (SELECT 1 FROM questions WHERE thread = threads.id) AS has_question,
  EXISTS (SELECT 1 FROM approvals WHERE thread = threads.id) AS has_approval,
  EXISTS (SELECT 1 FROM approvals WHERE thread = threads.id AND is_allowed IS NULL) AS is_asking,
  EXISTS (SELECT 1 FROM watches WHERE thread = threads.id AND state IN ('starting', 'running')) AS is_watching,
  (SELECT total(cost_usd) FROM costs WHERE thread = threads.id) AS cost_usd,
  (SELECT total(unpriced_tokens) FROM costs WHERE thread = threads.id) AS unpriced_tokens
FROM threads LEFT JOIN guards ON guards.thread = id LEFT JOIN unread ON unread.thread = id;
