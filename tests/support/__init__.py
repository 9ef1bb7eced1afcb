"""What the tests share: slow and obvious twins of the fast code, and ways to make runs."""
