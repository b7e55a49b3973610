"""What ACL does with the trees of an MLGO file."""
