"""The paper, with a function for each equation, and the indices that compare clusterings."""
