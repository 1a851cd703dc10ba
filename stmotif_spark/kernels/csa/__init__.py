"""The steps of the Combined Series Approach that find groups: letters, words, blocks, local motifs and grouping."""
