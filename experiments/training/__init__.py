"""Training controllers, and the trained ones that ship."""
