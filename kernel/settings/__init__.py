"""Every choice that steers evolution, what each may be, and named sets of them."""
