"""What a run folder shows: its audit, its report and its table."""
