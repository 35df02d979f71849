"""What the Lineage, Trade-off, Experiment and Journal pages are made of."""
