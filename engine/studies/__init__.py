"""Preregistered comparisons of campaigns: their design, outcomes, effects and verdicts."""
