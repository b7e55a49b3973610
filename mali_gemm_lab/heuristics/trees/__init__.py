"""Decision trees as data, and the one evaluator that walks them."""
