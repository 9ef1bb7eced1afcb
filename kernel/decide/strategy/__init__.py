"""An evolution strategy inside each species."""
