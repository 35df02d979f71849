"""Real cameras, read with OpenCV. Only processes of their own import these."""
