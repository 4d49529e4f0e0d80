"""How a project is laid out: what ranks highest, which files belong together, and the replies made from that."""
