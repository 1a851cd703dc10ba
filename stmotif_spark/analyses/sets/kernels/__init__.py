"""The array code that the methods for motif sets use."""
