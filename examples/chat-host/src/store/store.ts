import { Database } from './database.ts';
import { Entries } from './entries.ts';
import { Ledger } from './ledger.ts';
import { Outbox } from './outbox.ts';
import { Threads } from './threads.ts';
import { Watches } from './watches.ts';

export interface Store {
  db: Database;
  threads: Threads;
  entries: Entries;
  watches: Watches;
  ledger: Ledger;
  outbox: Outbox;
}

export function openStore(folder: string): Store {
  const db = new Database(folder);
  return {
    db,
    threads: new Threads(db),
    entries: new Entries(db),
    watches: new Watches(db),
    ledger: new Ledger(db),
    outbox: new Outbox(db),
  };
}
