"""The stage that mutates children, and the operators that it has."""
