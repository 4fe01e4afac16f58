"""The paper's protocol: remove views from a labelled data set, fit and score."""
