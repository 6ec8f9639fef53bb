import { Approvals } from './approvals.ts';
import { Database } from './database.ts';
import { Entries } from './entries.ts';
import { Ledger } from './ledger.ts';
import { Outbox } from './outbox.ts';
import { Questions } from './questions.ts';
import { Threads } from './threads.ts';
import { Watches } from './watches.ts';

export interface Store {
  db: Database;
  threads: Threads;
  entries: Entries;
  questions: Questions;
  approvals: Approvals;
  watches: Watches;
  ledger: Ledger;
  outbox: Outbox;
  /** For a thread whose conversation has ended: nothing in it waits any longer. */
  closeThread(id: string): void;
}

export function openStore(folder: string): Store {
  const db = new Database(folder);
  const store: Store = {
    db,
    threads: new Threads(db),
    entries: new Entries(db),
    questions: new Questions(db),
    approvals: new Approvals(db),
    watches: new Watches(db),
    ledger: new Ledger(db),
    outbox: new Outbox(db),
    closeThread(id) {
      store.watches.cancelAll(id);
      store.questions.clear(id);
      store.approvals.clear(id);
    },
  };
  return store;
}
