"""Shape files: a CSV row for each problem."""
