"""The validator: everything that would keep a graph from launching, or let it cheat."""
