"""The array code of the Combined Series Approach: letters, words, local motifs, groups and their measures."""
