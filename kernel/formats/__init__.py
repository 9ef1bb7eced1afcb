"""A network as text: saved JSON, and a drawing. Nothing here touches a file."""
