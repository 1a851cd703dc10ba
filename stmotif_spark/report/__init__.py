"""From stored rows to answers: listings, tables, stable motifs, scores and pictures."""
