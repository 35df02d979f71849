"""A user's own task: their scene, reset and verifier, run inside the simulator."""
