"""Who sits at a campaign: its own console, and others through its socket."""
