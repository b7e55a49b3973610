"""How ACL turns a layer into a method, and into at most one matrix product."""
