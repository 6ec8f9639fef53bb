-- No input.

mark_all_unsynced()
