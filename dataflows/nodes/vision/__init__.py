"""Policy nodes that find and name cartons in the frames of a camera."""
