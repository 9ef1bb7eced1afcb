"""What replays of a run have found. It is here since experiments write it and analysis reads it."""
