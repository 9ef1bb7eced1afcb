"""Controllers: what they see, the LTC networks that evotape trains, and users' own."""
