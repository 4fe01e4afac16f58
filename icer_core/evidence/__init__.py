"""What speaks for a clustering or against it: stability, markers, survival and the verdict."""
