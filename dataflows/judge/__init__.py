"""The camera verifier. It knows no simulator, runtime or policy, so a rig can use it too."""
