"""Run whole layers in an installed Arm Compute Library, through a small program of ours."""
