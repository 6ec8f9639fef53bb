import { type Marks, type ProcessEntry, processTable } from './process-table.ts';
import { despiteShortages } from './scan.ts';

// Each ending looks at every process that is younger than its watch. Without this cache, many watches that end
// together would each read the environments of all the others.

const MAX_KNOWN = 20_000;

const known = new Map<number, { startTime: string; marks: Marks }>();
// A process that cannot be read costs a wait. Those who share a scan share its entries, and so wait only once.
const tried = new WeakSet<ProcessEntry>();
let lastRead: Promise<unknown> = Promise.resolve();

export type MarksOf = (entry: ProcessEntry) => Marks | undefined;

/** Reads the marks of those processes that were not read before. Callers take turns, so that each is read once. */
export async function learnMarks(entries: ProcessEntry[]): Promise<MarksOf> {
  const learn = async (): Promise<void> => {
    if (known.size > MAX_KNOWN) known.clear();

    const unread = entries.filter((entry) => !knownMarks(entry) && !tried.has(entry));
    const marksOf = await readMarks(unread);
    for (const entry of unread) {
      const marks = marksOf(entry);
      // A copy, since a slice of a string would keep the process's whole environment in memory.
      if (marks) known.set(entry.pid, structuredClone({ startTime: entry.startTime, marks }));
      else tried.add(entry);
    }
  };

  lastRead = lastRead.then(learn, learn);
  await lastRead;
  return knownMarks;
}

/** As they are now. An exec may have changed them since they were first read. */
export async function readMarks(entries: ProcessEntry[]): Promise<MarksOf> {
  if (entries.length === 0) return () => undefined;

  const marks = await despiteShortages(() => processTable().marksOf(entries.map(({ pid }) => pid)));
  return ({ pid }) => marks.get(pid);
}

function knownMarks({ pid, startTime }: ProcessEntry): Marks | undefined {
  const found = known.get(pid);
  return found?.startTime === startTime ? found.marks : undefined;
}
