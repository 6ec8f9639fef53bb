import { z } from 'zod';
import type { Reading } from '../recording.ts';
import { type Query, readDatabase } from './database.ts';

const FAMILY = `
  WITH RECURSIVE family(id) AS (SELECT ? UNION SELECT session.id FROM session JOIN family ON parent_id = family.id)
  SELECT id, parent_id AS parentId, directory FROM session JOIN family USING (id) ORDER BY time_created, id`;
const MESSAGES = 'SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id';
// What is left out can be whole files, and no event holds it.
const PARTS = `
  SELECT id, message_id AS messageId,
    iif(json_valid(data), json_remove(data, '$.url', '$.state.metadata', '$.state.attachments'), '') AS data
  FROM part WHERE session_id = ? ORDER BY id`;

const text = z.string().optional();
const flag = z.boolean().optional();
const time = z.number().min(0).max(1e14);
const tokens = z.number().nonnegative();
const span = z.object({ start: time.optional(), end: time.optional() }).optional();

const messageSchema = z.object({
  role: z.enum(['user', 'assistant']),
  time: z.object({ created: time, completed: time.optional() }),
  agent: text,
  providerID: text,
  modelID: text,
  finish: text,
  summary: z.unknown().optional(),
  error: z.unknown().optional(),
});

const partSchema = z.object({
  type: z.string(),
  text,
  synthetic: flag,
  ignored: flag,
  time: span,
  tool: text,
  callID: text,
  metadata: z.object({ providerExecuted: flag }).optional(),
  state: z
    .object({ status: z.string(), input: z.unknown().optional(), output: text, error: text, time: span })
    .optional(),
  tokens: z
    .object({ input: tokens, output: tokens, reasoning: tokens, cache: z.object({ read: tokens, write: tokens }) })
    .optional(),
  cost: z.number().nonnegative().optional(),
});

export type StoredPart = z.output<typeof partSchema>;
export type StoredMessage = z.output<typeof messageSchema> & { parts: StoredPart[] };

export interface StoredSession {
  id: string;
  parentId: string | null;
  directory: string;
  messages: StoredMessage[];
}

interface Row {
  id: string;
  data: string;
}

/** A session, and then its sub-agents at any depth. A message or part that does not fit is a warning. */
export function readFamily(database: string, id: string, { warnings, onBytes }: Reading): StoredSession[] {
  const parsed = <Schema extends z.ZodType>(schema: Schema, row: Row): z.output<Schema> | undefined => {
    onBytes?.(row.data.length);
    const { data } = schema.safeParse(fromJson(row.data));
    if (!data) warnings.add(`${database}#${id}: ${row.id} is not as opencode writes it, and was left out.`);
    return data;
  };

  const family = readDatabase(database, warnings, (query) => rowsOf(query, id));
  if (family?.length === 0) warnings.add(`${database} has no session ${id}.`);

  return (family ?? []).map(({ messages, parts, ...session }) => {
    const byId = new Map<string, StoredMessage>();
    for (const row of messages) {
      const message = parsed(messageSchema, row);
      if (message) byId.set(row.id, { ...message, parts: [] });
    }
    for (const row of parts) {
      const part = parsed(partSchema, row);
      if (part) byId.get(row.messageId)?.parts.push(part);
    }
    return { ...session, messages: [...byId.values()] };
  });
}

type Rows = Omit<StoredSession, 'messages'> & { messages: Row[]; parts: (Row & { messageId: string })[] };

function rowsOf(query: Query, id: string): Rows[] {
  return query<Omit<StoredSession, 'messages'>>(FAMILY, id).map((session) => ({
    ...session,
    messages: query(MESSAGES, session.id),
    parts: query(PARTS, session.id),
  }));
}

function fromJson(data: string): unknown {
  try {
    return JSON.parse(data);
  } catch {
    return undefined;
  }
}
