"""`analysis: events`: what happened, where, when and how fast."""
