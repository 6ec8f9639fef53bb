import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import sqlite from 'node-sqlite3-wasm';
import { expect, onTestFinished, test } from 'vitest';
import { findRuns } from '../find-runs.ts';
import { readRun } from '../read-run.ts';
import { Warnings } from '../warnings.ts';

const SCHEMA = `
  CREATE TABLE session (id, parent_id, directory, time_created, time_updated);
  CREATE TABLE message (id, session_id, time_created, data);
  CREATE TABLE part (id, message_id, session_id, data);
  INSERT INTO session VALUES ('ses_a', NULL, '/shop', 0, 0)`;

function newPath() {
  const folder = mkdtempSync(join(tmpdir(), 'wakeful-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return join(folder, 'opencode.db');
}

/** Each message is its fields and its parts. A part that is text is stored as it is. */
function stored(...messages) {
  const path = newPath();
  const database = new sqlite.Database(path);
  database.exec(SCHEMA);
  for (const [at, [fields, ...parts]] of messages.entries()) {
    const data = JSON.stringify({ time: { created: at * 1_000, completed: at * 1_000 + 500 }, ...fields });
    database.run("INSERT INTO message VALUES (?, 'ses_a', ?, ?)", [`msg_${at}`, at, data]);
    for (const [index, part] of parts.entries()) {
      const row = [`prt_${at}${index}`, `msg_${at}`, typeof part === 'string' ? part : JSON.stringify(part)];
      database.run("INSERT INTO part VALUES (?, ?, 'ses_a', ?)", row);
    }
  }
  database.close();
  return path;
}

const text = (text, more) => ({ type: 'text', text, ...more });
const call = (state) => ({ type: 'tool', tool: 'bash', callID: 'c', state: { input: { command: 'ls' }, ...state } });
const [USER, STEP] = [{ role: 'user' }, { type: 'step-start' }];

test("only what a person typed is the user's, and a broken part is left out with a warning", () => {
  const path = stored(
    [USER, text('Go.'), text('an attached file', { synthetic: true })],
    [{ role: 'assistant', finish: 'tool-calls' }, STEP, call({ status: 'error', error: 'The user rejected it.' })],
    [USER, text('The following tool was executed by the user', { synthetic: true })],
    [{ role: 'assistant' }, call({ status: 'completed', output: '' })],
    [USER, text('a note', { ignored: true })],
    [USER, text('a wake', { synthetic: true })],
    [{ role: 'assistant', finish: 'stop' }, STEP, '{"type":"te', text('Done.')],
  );

  const run = readRun(`${path}#ses_a`, {});
  const told = [...run.events].map(({ event, endsTurn }) =>
    [event.state ?? event.role ?? event.type, event.text, endsTurn && 'ends'].filter(Boolean).join(' '),
  );
  expect(told).toEqual([
    ...['agent_started', 'user Go.', 'tool_call', 'waiting', 'running', 'tool_result', 'idle'],
    ...['running', 'system a wake', 'assistant Done.', 'idle ends'],
  ]);
  expect(run.workspace).toBe('/shop');
  expect(run.warnings.list()).toEqual([expect.stringContaining('prt_61 is not as opencode writes it')]);
  expect(readdirSync(dirname(path))).toEqual(['opencode.db']);
});

test('an unknown session and a file that is no database are each named', () => {
  expect(readRun(`${stored()}#ses_b`, {}).problem).toContain('has no session ses_b');

  const [path, warnings] = [newPath(), new Warnings()];
  writeFileSync(path, 'Something else. '.repeat(100));
  expect(findRuns([path], warnings)).toEqual([]);
  expect(warnings.list()).toEqual([`Cannot read opencode's sessions from ${path} (file is not a database).`]);
});
