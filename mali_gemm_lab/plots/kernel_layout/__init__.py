"""The picture of a kernel's operands, and of the block that each work-item owns."""
