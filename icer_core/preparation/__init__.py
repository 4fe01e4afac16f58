"""From a view's own units to the method's input: kinds, depth, gaps and batches."""
