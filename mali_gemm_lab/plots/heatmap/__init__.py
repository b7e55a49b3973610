"""The heatmap of a sweep, with ACL's choices and the compiler's figures drawn on it."""
