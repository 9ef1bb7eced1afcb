"""Saved networks, drawings, and how a table's cells become inputs. Nothing here touches a file."""
