"""ACL's CLTuner file, which holds a local size for each kernel of a run."""
