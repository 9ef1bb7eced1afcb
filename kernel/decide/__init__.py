"""Everything that turns a state into events. Reading a tape needs none of it."""
