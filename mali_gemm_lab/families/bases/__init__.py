"""Base classes, each with the limits and the multiply launch that several families share."""
