"""The page and the HTTP API of `scenecap serve`."""
