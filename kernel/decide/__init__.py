"""The stages that decide a generation. Reading a tape never imports them."""
