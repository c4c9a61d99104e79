"""The `tapelake` command. Modules here import their work inside each command, so help is instant."""
