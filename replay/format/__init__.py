"""The bytes of a tape: frames, batches and notes."""
