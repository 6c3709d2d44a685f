"""The default restorers, `fast` and `best`. Start reading at `restorer`."""
