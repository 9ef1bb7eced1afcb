"""Sweeps on disk. They are here since experiments write them and analysis reads them."""
