import { readFileSync } from 'node:fs';
import { addStandardJob, moveToActive, moveToFinished, obliterate } from 'bullmq/dist/cjs/scripts/index.js';

// Each change of state is one Lua script: the library below, then one file of lua/operations.
//
// BullMQ's own scripts are compiled in as functions, so that a record and its queue change in the same atomic step.
// No crash can then leave a batch counted but not queued, or taken but not claimed. The price is that their
// arguments are not public API: BullMQ is pinned, and queues.test.ts checks the queues through its public classes.

const BULLMQ = [addStandardJob, moveToActive, moveToFinished, obliterate];

// A file may use the ones before it.
const LIBRARY = [
  'records',
  'clocks',
  'queues',
  'accounts',
  'starts',
  'carriers',
  'flights',
  'directives',
  'attempts',
  'monitors',
  'endings',
];

let library: string | undefined;

export function scriptFor(operation: string): string {
  library ??= [
    ...BULLMQ.map(({ name, content }) => `local function bullmq_${name}(KEYS, ARGV)\n${content}\nend`),
    ...LIBRARY.map((name) => read(`lib/${name}`)),
  ].join('\n');

  return `${library}\nlocal function operation()\n${read(`operations/${operation}`)}\nend\nreturn commit(operation())`;
}

function read(name: string): string {
  return readFileSync(new URL(`./lua/${name}.lua`, import.meta.url), 'utf8');
}
