"""What Mortar adds to the runtime that it binds."""
