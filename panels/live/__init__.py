"""What the Graph, Scene and Topics pages are made of."""
