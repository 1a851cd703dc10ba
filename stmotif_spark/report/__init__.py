"""The parts from which each analysis builds its listings, scores, figures and report page."""
