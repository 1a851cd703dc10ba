"""`analysis: motifs`: the Combined Series Approach (CSA), which finds words that repeat nearby in space and time."""
